// Command typed goes from a Go struct to a served API to a typed watch.
package main

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/crd"
)

// Boat is all that the kind needs.
type Boat struct {
	metav1.ObjectMeta `json:"metadata"`
	Seats             int `json:"seats,omitempty" crd:"min=1,default=2,column"`
}

func main() {
	ctx := context.Background()
	server := must(coracle.Start(ctx, coracle.Config{}))
	defer server.Close()

	factory := must(crd.NewFactory(server.RESTConfig())) // or any cluster's
	definition := must(crd.FromTypes(crd.Kind{Group: "example.com"}, crd.VersionOf[Boat]("v1")))
	must(factory.Install(ctx, []*crd.Definition{definition}, crd.InstallOptions{}))

	boats := must(crd.NewStore[Boat](ctx, factory, definition, "v1"))
	must(boats.Create(ctx, &Boat{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "otter"}}))
	for event, err := range boats.Watch(ctx, "default", metav1.ListOptions{}) {
		boat := must(event.Object, err)
		fmt.Println(event.Type, boat.Name, boat.Seats)
		if boat.Seats == 4 {
			break
		}
		must(boats.Update(ctx, "default", boat.Name, func(b *Boat) error { b.Seats++; return nil }))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
