package transaction_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/transaction"
)

func Example() {
	if err := openShop(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Namespace shop created
	// ConfigMap till created
	// steps[0]: namespaces "shop" already exists
}

func openShop(ctx context.Context) (err error) {
	server, err := coracle.Start(ctx, coracle.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	client, err := transaction.New(server.RESTConfig())
	if err != nil {
		return err
	}
	request := transaction.Request{Namespace: "shop", Steps: []transaction.Step{
		{Verb: transaction.Create, Object: []byte(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop"}}`)},
		{Verb: transaction.Create, Object: []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"till"}}`)},
	}}
	result, err := client.Commit(ctx, request)
	if err != nil {
		return err
	}
	for _, step := range result.Steps {
		fmt.Println(step.Kind, step.Name, step.Outcome)
	}
	_, refusal := client.Commit(ctx, request)
	fmt.Println(refusal)
	return nil
}
