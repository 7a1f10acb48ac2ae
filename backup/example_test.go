package backup_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	source := must(coracle.Start(ctx, coracle.Config{Apply: []string{"../examples/quickstart"}}))
	defer source.Close()
	target := must(coracle.Start(ctx, coracle.Config{}))
	defer target.Close()

	taken := must(backup.Take(ctx, source.RESTConfig(), backup.TakeOptions{Selection: backup.Selection{Kinds: []string{"boats"}}}))
	defer func() { _ = taken.Close() }()
	var archive bytes.Buffer
	if err := taken.Write(ctx, &archive); err != nil {
		fmt.Println(err)
	}

	read := must(backup.Read(ctx, &archive, backup.ReadOptions{}))
	defer func() { _ = read.Close() }()
	for _, outcome := range must(backup.Restore(ctx, target.RESTConfig(), read, backup.RestoreOptions{Namespaces: map[string]string{"default": "copy"}})) {
		fmt.Println(outcome.Ref, outcome.Action)
	}
	// Output:
	// CustomResourceDefinition.apiextensions.k8s.io boats.example.coracle.dev created
	// Namespace copy created
	// Boat.example.coracle.dev copy/severn created
	// Boat.example.coracle.dev copy/teifi created
}
