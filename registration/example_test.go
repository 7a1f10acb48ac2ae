package registration_test

import (
	"context"
	"fmt"
	"log"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/registration"
)

func Example() {
	ctx := context.Background()
	server, err := coracle.Start(ctx, coracle.Config{Apply: []string{"../examples/quickstart"}})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	// Run would go on to follow the CRDs.
	if controller, err := registration.NewController(server.RESTConfig(), registration.Options{}); err == nil {
		fmt.Println(controller.Sync(ctx))
	}
	// Output: [{boat example.coracle.dev Boat created }] <nil>
}
