package coracletest_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/internal/testbed"
)

func ExampleStart() {
	testBoats := func(t testing.TB) {
		server := coracletest.Start(t, coracletest.WithManifests("../examples/quickstart"))
		boats := schema.GroupVersionResource{Group: "example.coracle.dev", Version: "v1", Resource: "boats"}
		list, err := dynamic.NewForConfigOrDie(server.RESTConfig()).Resource(boats).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(len(list.Items), "boats")
	}
	// An example has no *testing.T, which is what your test passes.
	if err := testbed.AsTest(testBoats); err != nil {
		fmt.Println(err)
	}
	// Output: 2 boats
}
