package history_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
)

func Example() {
	if err := deleteAndUndo(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// created by system:apiserver
	// deleted by coracle-admin
	// restore teifi
}

func deleteAndUndo(ctx context.Context) error {
	server, err := coracle.Start(ctx, coracle.Config{Apply: []string{"../examples/quickstart"}})
	if err != nil {
		return err
	}
	defer server.Close()
	boats := schema.GroupVersionResource{Group: "example.coracle.dev", Version: "v1", Resource: "boats"}
	if err := dynamic.NewForConfigOrDie(server.RESTConfig()).Resource(boats).Namespace("default").Delete(ctx, "teifi", metav1.DeleteOptions{}); err != nil {
		return err
	}

	past, err := history.New(server.RESTConfig())
	if err != nil {
		return err
	}
	teifi := history.Ref{Resource: "boats.example.coracle.dev", Namespace: "default", Name: "teifi"}
	page, err := past.Get(ctx, teifi, history.Options{})
	if err != nil {
		return err
	}
	for _, revision := range page.Revisions {
		fmt.Println(revision.Operation, "by", revision.User)
	}
	plan, err := past.Plan(ctx, teifi, history.PlanOptions{})
	if err != nil {
		return err
	}
	_, err = past.Undo(ctx, plan, func(step history.Step) { fmt.Println(step.Action, step.Name) })
	return err
}
