package toolkit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/crd"
	fleetv1 "github.com/coracle/coracle/crd/testdata/fleet/v1"
	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/query"
)

func done(results []crd.Result) (all []crd.Action) {
	for _, result := range results {
		all = append(all, result.Action)
	}
	return all
}

func TestInstallWritesOnlyWhatChanged(t *testing.T) {
	onEachServer(t, func(b *bed) {
		tap := b.tap()
		factory := must(crd.NewFactory(tap.config))(b)
		definitions := append(b.definitions(boatsCRD(version("v1", true, seats+", oars: {type: object, default: {b: 1.0, a: '<'}, x-kubernetes-preserve-unknown-fields: true}"))),
			must(crd.FromNames(crd.Kind{Group: b.group, Name: "Raft"}, "v2", "v1"))(b),
			must(crd.FromTypes(crd.Kind{Group: b.group}, crd.VersionOf[fleetv1.Ferry]("v1")))(b))
		install := func(options crd.InstallOptions) []crd.Action {
			return done(must(factory.Install(b.ctx, definitions, options))(b))
		}

		b.want("a check", done(must(factory.Check(b.ctx, definitions, crd.InstallOptions{}))(b)), "[created created created]")
		b.want("installed by it", must(factory.Has(b.ctx, definitions[0].Name))(b), "false")
		b.want("in the background", done(must(factory.Start(b.ctx, definitions, crd.InstallOptions{}).Wait(b.ctx))(b)), "[created created created]")
		b.want("served at once", len(must(b.client.Discovery().ServerResourcesForGroupVersion(b.group+"/v1"))(b).APIResources), "6")
		b.want("installed, and connections", []any{must(factory.Has(b.ctx, definitions[0].Name))(b), tap.dials.Load()}, "[true 1]")
		b.want("listed", slices.ContainsFunc(must(factory.List(b.ctx))(b), func(d *crd.Definition) bool { return d.Name == "rafts."+b.group }), "true")

		must(b.client.APIExtensions().ApiextensionsV1().CustomResourceDefinitions().Patch(b.ctx, definitions[1].Name, types.MergePatchType,
			[]byte(`{"metadata": {"labels": {"theirs": "x"}}}`), metav1.PatchOptions{}))(b)
		writes := tap.writes()
		b.want("again", install(crd.InstallOptions{}), "[unchanged unchanged unchanged]")
		definitions[1].Spec.Names.ShortNames, definitions[1].Labels = []string{"raft" + b.namespace}, map[string]string{"ours": "y"}
		b.want("only creating", install(crd.InstallOptions{CreateOnly: true}), "[unchanged unchanged unchanged]")
		b.want("writes", tap.writes()-writes, "0")
		b.want("a change", install(crd.InstallOptions{}), "[unchanged updated unchanged]")
		raft := must(factory.Get(b.ctx, definitions[1].Name))(b)
		b.want("its labels and names", []any{raft.Labels, raft.Status.AcceptedNames.ShortNames, tap.writes() - writes}, "[map[ours:y theirs:x] [raftNS] 1]")
	})
}

func TestInstallersRace(t *testing.T) {
	onEachServer(t, func(b *bed) {
		for want, properties := range []string{seats, seats + ", oars: {type: integer}"} {
			definitions := b.definitions(boatsCRD(version("v1", true, properties)))
			var writers atomic.Int64
			b.together(8, func(int) error {
				results, err := must(crd.NewFactory(b.server.Config))(b).Install(b.ctx, definitions, crd.InstallOptions{})
				if results[0].Action != crd.Unchanged {
					writers.Add(1)
				}
				return err
			})
			b.want("writers, and the generation", []int64{writers.Load(), must(b.factory.Get(b.ctx, "boats."+b.group))(b).Generation}, fmt.Sprint([]int{1, want + 1}))
		}
	})
}

func TestFailuresArePerDefinition(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.install(boatsCRD(version("v1", true, seats)))
		named := func(kind, plural string, versions ...string) *crd.Definition {
			return must(crd.FromNames(crd.Kind{Group: b.group, Name: kind, Plural: plural, Singular: plural + "1"}, versions...))(b)
		}
		rival, invalid := named("Boat", "ships"), named("Punt", "punts")
		invalid.Spec.Scope = "Harbour"
		b.wantError(errorOf(b.factory.Check(b.ctx, []*crd.Definition{rival}, crd.InstallOptions{})), "already in use by boats.GROUP")
		results, err := b.factory.Install(b.ctx, []*crd.Definition{rival, nil, invalid, named("Raft", "rafts"), named("Yawl", "yawls"), named("Yawl", "yawls", "v2"), {}}, crd.InstallOptions{})
		b.wantError(err, `ships.GROUP: name conflict: "Boat" is already in use by boats.GROUP`, "definition 1: is nil", "spec.scope", "more than once")
		b.want("the results", []any{errors.Is(results[0].Err, crd.ErrNameConflict), apierrors.IsInvalid(results[2].Err), results[3].Action, results[3].Err, results[6].Err != nil},
			"[true true created <nil> true]")
		b.want("the rival is usable", must(b.factory.Has(b.ctx, rival.Name))(b), "false")
		// The condition from before does not fail the update that ends the conflict.
		b.want("renamed", done(must(b.factory.Install(b.ctx, []*crd.Definition{named("Ship", "ships")}, crd.InstallOptions{}))(b)), "[updated]")
	})
}

func TestInstallGivesUpOnDiscovery(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.install(boatsCRD(version("v1", true, seats)))
		tap := b.tap()
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if r.URL.Path == "/apis" {
				return answer(http.StatusOK, `{"kind": "APIGroupDiscoveryList"}`), nil
			}
			return next.RoundTrip(r)
		})
		_, err := must(crd.NewFactory(tap.config, crd.WithTimeout(100*time.Millisecond)))(b).Install(b.ctx, b.definitions(boatsCRD(version("v1", true, seats))), crd.InstallOptions{})
		b.wantError(err, "is established, but not in discovery")
		b.want("it is a timeout", errors.Is(err, context.DeadlineExceeded), "true")
	})
}

func TestRemoveNamesWhatHoldsItUp(t *testing.T) {
	onEachServer(t, func(b *bed) {
		name, definition := "boats."+b.group, boatsCRD(version("v1", true, seats))
		held := strings.Replace(boat("held", ""), "name:", "finalizers: [example.com/anchor], name:", 1)
		b.apply(definition, held, boat("a", ""), boat("b", ""))
		b.want("the count", must(b.factory.Count(b.ctx, name))(b), "3")
		hasty := must(crd.NewFactory(b.server.Config, crd.WithTimeout(100*time.Millisecond)))(b)
		b.eventually("only the held object is named", func() bool {
			blocked, is := errors.AsType[*crd.BlockedError](hasty.Remove(b.ctx, name))
			return is && fmt.Sprint(blocked.Objects) == b.expand("[NS/held waits for example.com/anchor]")
		})
		b.wantError(errorOf(hasty.Install(b.ctx, b.definitions(definition), crd.InstallOptions{})), "is still being removed", "example.com/anchor")

		reinstall := b.factory.Start(b.ctx, b.definitions(definition), crd.InstallOptions{})
		must(must(b.client.Resource(b.ctx, b.objects(held)[0]))(b).Patch(b.ctx, "held", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{}))(b)
		b.want("an install waits for the removal", done(must(reinstall.Wait(b.ctx))(b)), "[created]")
		for range 2 {
			b.check(b.factory.Remove(b.ctx, name))
			b.want("it is gone", apierrors.IsNotFound(errorOf(b.factory.Get(b.ctx, name))), "true")
		}
	})
}

func TestOldDefinitionsAreServed(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.install("{apiVersion: extensions/v1beta1, kind: ThirdPartyResource, metadata: {name: cron-tab.GROUP}, versions: [{name: v1}]}",
			`{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: boats.GROUP}, spec: {group: GROUP, version: v1,
			names: {kind: Boat, plural: boats}, validation: {openAPIV3Schema: {properties: {metadata: {required: [labels]}, spec: {oneOf: [{required: [oars]}, {required: [sail]}],
			properties: {oars: {items: {properties: {size: {anyOf: [{type: string}, {type: integer}]}}}}}}}}}}}`)
		const spec = "oars: [{size: 1, wood: {age: 3}}], other: {deep: true}"
		for _, text := range []string{boat("a", spec), strings.Replace(boat("a", spec), "Boat", "CronTab", 1)} {
			b.apply(text)
			b.want("the spec", must(b.get(text))(b).Object["spec"], "map[oars:[map[size:1 wood:map[age:3]]] other:map[deep:true]]")
		}
		b.wantError(b.client.Runtime().Create(b.ctx, b.objects(boat("b", "other: 1"))[0]), "must validate one and only one schema")
		annotations := func() map[string]string { return must(b.factory.Get(b.ctx, "boats."+b.group))(b).Annotations }
		b.wantText(annotations()["coracle.dev/conversion-notes"], "properties[metadata]: dropped the rules")
		must(b.factory.Install(b.ctx, b.definitions(boatsCRD(version("v1", true, seats))), crd.InstallOptions{Force: true}))(b)
		b.want("the notes, once it is written as v1", annotations(), "map[]")
	})
}

func TestAServerAppliesOldDefinitions(t *testing.T) {
	t.Parallel()
	server := must(coracle.Start(t.Context(), coracle.Config{Apply: []string{"-"}, Stdin: strings.NewReader(`
{apiVersion: stable.example.com/v1, kind: CronTab, metadata: {name: a}, spec: {deep: {every: day}}}
---
{apiVersion: extensions/v1beta1, kind: ThirdPartyResource, metadata: {name: cron-tab.stable.example.com}, versions: [{name: v1}]}`)}))(t)
	defer server.Close()
	b := newBed(t, &testbed.Server{Config: server.RESTConfig()})
	b.want("the spec", must(b.get("{apiVersion: stable.example.com/v1, kind: CronTab, metadata: {name: a, namespace: default}}"))(b).Object["spec"], "map[deep:map[every:day]]")
}

func TestTheCorpusInstallsOnce(t *testing.T) {
	definitions := must(crd.FromFiles(must(filepath.Glob(filepath.Join(corpus(t), "*", "crds")))(t)...))(t)
	onEachServer(t, func(b *bed) {
		tap := b.tap()
		factory := must(crd.NewFactory(tap.config))(b)
		for _, want := range []string{"[created]", "[unchanged]"} {
			b.want("the actions", slices.Compact(done(must(factory.Install(b.ctx, definitions, crd.InstallOptions{}))(b))), want)
			b.want("writes in all", tap.writes(), fmt.Sprint(len(definitions)))
		}
	})
}

func TestAnUpdateWaitsForTheRouteOfANewVersion(t *testing.T) {
	onEachServer(t, func(b *bed) {
		b.install(boatsCRD(version("v1", true, seats)))
		tap, prefix := b.tap(), "/apis/"+b.group+"/v2/"
		var asked atomic.Int64
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasPrefix(r.URL.Path, prefix) && asked.Add(1) <= 2 {
				r = r.Clone(r.Context())
				r.URL.Path = strings.Replace(r.URL.Path, "/v2/", "/v9/", 1) // the server's own answer for a version with no route
			}
			return next.RoundTrip(r)
		})
		both := b.definitions(boatsCRD(version("v1", true, seats), version("v2", false, seats)))
		must(must(crd.NewFactory(tap.config))(b).Install(b.ctx, both, crd.InstallOptions{}))(b)
		b.want("it asked until the route was there", asked.Load() > 2, "true")
	})
}

func TestAServerWithoutAggregatedDiscovery(t *testing.T) {
	onEachServer(t, func(b *bed) {
		tap := b.tap()
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if r.URL.Path == "/api" || r.URL.Path == "/apis" {
				r = r.Clone(r.Context())
				r.Header.Set("Accept", "application/json")
			}
			return next.RoundTrip(r)
		})
		factory := must(crd.NewFactory(tap.config))(b)
		results := must(factory.Install(b.ctx, b.definitions(boatsCRD(version("v1", true, seats))), crd.InstallOptions{}))(b)
		b.want("the install", done(results), "[created]")
		if tap.count("GET /apis/"+b.group+"/v1?") == 0 {
			b.Fatal("the install has not read the version's own discovery")
		}
		_, _, err := must(query.New(tap.config))(b).Find(b.ctx, "boats", "")
		b.wantError(err, "lacks the aggregated discovery")
	})
}
