package query_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/query"
)

// boat has the fields that the example needs.
type boat struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Seats int `json:"seats"`
	} `json:"spec"`
}

func Example() {
	if err := sortAndCount(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// severn 2
	// teifi 1
	// with a skipper: 1
}

func sortAndCount(ctx context.Context) error {
	server, err := coracle.Start(ctx, coracle.Config{Apply: []string{"../examples/quickstart"}})
	if err != nil {
		return err
	}
	defer server.Close()
	client, err := query.New(server.RESTConfig())
	if err != nil {
		return err
	}
	boats, _, err := client.Find(ctx, "boats", "default")
	if err != nil {
		return err
	}

	largestFirst := boats
	largestFirst.SortBy, largestFirst.Reverse = ".spec.seats", true
	for each, err := range query.All[boat](ctx, client, largestFirst) {
		if err != nil {
			return err
		}
		fmt.Println(each.Name, each.Spec.Seats)
	}

	boats.Where = "has(object.spec.crew) && object.spec.crew.exists(member, member.role == 'skipper')"
	count, err := client.Count(ctx, boats)
	if err != nil {
		return err
	}
	fmt.Println("with a skipper:", count.Count)
	return nil
}
