package coracle_test

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle"
)

func ExampleStart() {
	ctx := context.Background()
	server, err := coracle.Start(ctx, coracle.Config{Apply: []string{"examples/quickstart"}})
	if err != nil {
		panic(err)
	}
	defer server.Close()

	boats := schema.GroupVersionResource{Group: "example.coracle.dev", Version: "v1", Resource: "boats"}
	list, err := dynamic.NewForConfigOrDie(server.RESTConfig()).Resource(boats).List(ctx, metav1.ListOptions{})
	if err != nil {
		panic(err)
	}
	for _, boat := range list.Items {
		fmt.Println(boat.GetName())
	}
	// Output:
	// severn
	// teifi
}
