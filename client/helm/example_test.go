package helm_test

import (
	"context"
	"fmt"
	"log"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/client/helm"
)

func Example() {
	ctx := context.Background()
	server := must(coracle.Start(ctx, coracle.Config{}))
	defer server.Close()

	releases := must(helm.New(must(client.New(server.RESTConfig())), helm.Config{Namespace: "harbour"}))
	spec := helm.Spec{Name: "today", Chart: must(loader.Load("testdata/tides"))}
	must(releases.Install(ctx, spec, helm.Options{CreateNamespace: true, Wait: true}))

	spec.Values = map[string]any{"high": "07:25"}
	must(releases.Upgrade(ctx, spec, helm.Options{}))
	for _, release := range must(releases.List(ctx)) {
		fmt.Println(release.Name, release.Version, release.Info.Status, release.Config)
	}
	// Output: today 2 deployed map[high:07:25]
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
