package client_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/client"
)

func Example() {
	ctx := context.Background()
	server, err := coracle.Start(ctx, coracle.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	bundle := must(client.New(server.RESTConfig()))
	objects := must(client.ParseManifests([]byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: tides, namespace: harbour}, data: {high: "06:40"}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: harbour}}
`)))
	options := client.ApplyOptions{Set: "harbour", Prune: true, Wait: true}
	fmt.Println(must(bundle.Apply(ctx, objects, options)))
	fmt.Println(must(bundle.Typed().CoreV1().ConfigMaps("harbour").Get(ctx, "tides", metav1.GetOptions{})).Data)
	fmt.Println(must(bundle.Apply(ctx, objects[1:], options)))
	// Output:
	// [Namespace harbour created ConfigMap harbour/tides created]
	// map[high:06:40]
	// [Namespace harbour unchanged ConfigMap harbour/tides pruned]
}

func ExampleReadManifests() {
	for _, object := range must(client.ReadManifests("../examples/quickstart/crd.yaml")) {
		fmt.Println(object.GetKind(), object.GetName())
	}
	// Output: CustomResourceDefinition boats.example.coracle.dev
}

func ExampleWithScheme() {
	ctx := context.Background()
	server := must(coracle.Start(ctx, coracle.Config{}))
	defer server.Close()

	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Namespace{})
	bundle := must(client.New(server.RESTConfig(), client.WithScheme(scheme)))
	fmt.Println(must(bundle.Info(ctx, &corev1.Namespace{})).Mapping.Resource.Resource)
	fmt.Println(bundle.Runtime().Scheme().Recognizes(corev1.SchemeGroupVersion.WithKind("Node")))
	// Output:
	// namespaces
	// false
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
