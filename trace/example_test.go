package trace_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/trace"
)

func Example() {
	if err := explainADenial(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 403: bob lacks the right to list secrets in default
}

func explainADenial(ctx context.Context) error {
	server, err := coracle.Start(ctx, coracle.Config{})
	if err != nil {
		return err
	}
	defer server.Close()
	denials, err := trace.Follow(ctx, server.RESTConfig(), trace.Filter{Denied: true})
	if err != nil {
		return err
	}
	defer func() { _ = denials.Close() }()

	bob, err := server.RESTConfigFor("bob")
	if err != nil {
		return err
	}
	secrets := dynamic.NewForConfigOrDie(bob).Resource(corev1.SchemeGroupVersion.WithResource("secrets"))
	_, _ = secrets.Namespace("default").List(ctx, metav1.ListOptions{})

	event, err := denials.Next()
	if err != nil {
		return err
	}
	right := event.Missing
	fmt.Printf("%d: %s lacks the right to %s %s in %s\n", event.Code, event.User, right.Verb, right.Resource, right.Namespace)
	return nil
}
