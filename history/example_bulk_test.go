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

func ExampleClient_PlanBulk() {
	if err := undoAllByOneUser(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// coracle-admin deleted teifi
	// 1 step, in one transaction: true
}

func undoAllByOneUser(ctx context.Context) error {
	server, err := coracle.Start(ctx, coracle.Config{Apply: []string{"../examples/quickstart"}})
	if err != nil {
		return err
	}
	defer server.Close()
	boats := dynamic.NewForConfigOrDie(server.RESTConfig()).
		Resource(schema.GroupVersionResource{Group: "example.coracle.dev", Version: "v1", Resource: "boats"})
	if err := boats.Namespace("default").Delete(ctx, "teifi", metav1.DeleteOptions{}); err != nil {
		return err
	}

	past, err := history.New(server.RESTConfig())
	if err != nil {
		return err
	}
	feed, err := past.Feed(ctx, history.FeedOptions{Since: "1h", By: "coracle-admin"})
	if err != nil {
		return err
	}
	for _, change := range feed.Changes {
		fmt.Println(change.User, change.Operation, change.Name)
	}
	plan, err := past.PlanBulk(ctx, history.Selection{Since: "1h", By: "coracle-admin"}, history.BulkOptions{})
	if err != nil {
		return err
	}
	steps, err := past.UndoBulk(ctx, plan, nil)
	fmt.Println(len(steps), "step, in one transaction:", plan.Atomic)
	return err
}
