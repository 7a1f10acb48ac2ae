package crd_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/crd"
)

type Boat struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Seats int `json:"seats,omitempty" crd:"min=1,default=2,column"`
	} `json:"spec"`
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	server := must(coracle.Start(ctx, coracle.Config{}))
	defer server.Close()

	factory := must(crd.NewFactory(server.RESTConfig()))
	definition := must(crd.FromTypes(crd.Kind{Group: "example.com"}, crd.VersionOf[Boat]("v1")))
	results := must(factory.Install(ctx, []*crd.Definition{definition}, crd.InstallOptions{}))
	fmt.Println(results[0].Name, results[0].Action)

	boats := must(crd.NewStore[Boat](ctx, factory, definition, "v1"))
	must(boats.Create(ctx, &Boat{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "otter"}}))
	otter := must(boats.Update(ctx, "default", "otter", func(boat *Boat) error {
		boat.Spec.Seats *= 3
		return nil
	}))
	fmt.Println(otter.Spec.Seats, "seats")

	// The next release lowers the limit.
	type smallBoat struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              struct {
			Seats int `json:"seats,omitempty" crd:"min=1,max=4"`
		} `json:"spec"`
	}
	next := must(crd.FromTypes(crd.Kind{Group: "example.com", Name: "Boat"}, crd.VersionOf[smallBoat]("v1")))
	_, err := factory.Install(ctx, []*crd.Definition{next}, crd.InstallOptions{})
	fmt.Println(err)
	// Output:
	// boats.example.com created
	// 6 seats
	// boats.example.com: unsafe: change the objects first, or force it
	//   v1 spec.seats: rule tightened: new maximum 4
	//   default/otter in v1 turns invalid: spec.seats: should be less than or equal to 4
}
