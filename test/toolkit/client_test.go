package toolkit

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/flowcontrol"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/crd"
)

var _ genericclioptions.RESTClientGetter = (*client.Client)(nil)

// useEveryClient reads something through each part of a bundle, all at once.
func useEveryClient(b *bed, c *client.Client) {
	b.Helper()
	namespaces := corev1.SchemeGroupVersion.WithResource("namespaces")
	calls := []func() error{
		func() error {
			return errorOf(c.Typed().CoreV1().Namespaces().Get(b.ctx, b.namespace, metav1.GetOptions{}))
		},
		func() error {
			return errorOf(c.Dynamic().Resource(namespaces).Get(b.ctx, b.namespace, metav1.GetOptions{}))
		},
		func() error {
			return errorOf(c.Metadata().Resource(namespaces).Get(b.ctx, b.namespace, metav1.GetOptions{}))
		},
		func() error {
			return errorOf(c.APIExtensions().ApiextensionsV1().CustomResourceDefinitions().List(b.ctx, metav1.ListOptions{Limit: 1}))
		},
		func() error {
			return c.Runtime().Get(b.ctx, ctrlclient.ObjectKey{Name: b.namespace}, &corev1.Namespace{})
		},
		func() error { return errorOf(c.Discovery().ServerPreferredResources()) },
		func() error { return errorOf(c.Typed().Discovery().ServerResourcesForGroupVersion("apps/v1")) },
		func() error { return errorOf(c.Mapper().KindFor(schema.GroupVersionResource{Resource: "deploy"})) },
		func() error {
			return resource.NewBuilder(c).Unstructured().ResourceNames("ns", b.namespace).Do().Visit(passOn)
		},
		func() error {
			return errorOf(kubernetes.NewForConfigOrDie(c.RESTConfig()).CoreV1().Namespaces().Get(b.ctx, b.namespace, metav1.GetOptions{}))
		},
	}
	b.together(3*len(calls), func(i int) error { return calls[i%len(calls)]() })
}

func passOn(_ *resource.Info, err error) error { return err }

func TestOneConnectionAndOneDiscovery(t *testing.T) {
	onEachServer(t, func(b *bed) {
		tap := b.tap()
		before := tap.config.String()
		c := must(client.New(tap.config))(b)
		b.want("dials and requests before any use", []int{int(tap.dials.Load()), tap.count("")}, "[0 0]")
		useEveryClient(b, c)
		b.want("dials, and discovery requests", []int{int(tap.dials.Load()), tap.discoveries(), tap.count("GET /api?")}, "[1 1 1]")
		b.want("OpenAPI requests", tap.count("/openapi"), "0")
		b.want("the config is as it was", tap.config.String() == before, "true")
		b.want("the rate limiter", c.Typed().CoreV1().RESTClient().GetRateLimiter(), "<nil>")

		for range 2 {
			document := must(c.OpenAPI(b.ctx, corev1.SchemeGroupVersion))(b)
			b.want("the OpenAPI has Pods", document.Components.Schemas["io.k8s.api.core.v1.Pod"] != nil, "true")
		}
		b.want("fetches of the document", tap.count("/openapi/v3/api/v1"), "1")
	})
}

type countingLimiter struct {
	flowcontrol.RateLimiter
	waits atomic.Int64
}

func (l *countingLimiter) Wait(context.Context) error { l.waits.Add(1); return nil }

func TestOneRateLimitAndTheCallersClient(t *testing.T) {
	onEachServer(t, func(b *bed) {
		tap, limiter := b.tap(), &countingLimiter{RateLimiter: flowcontrol.NewFakeAlwaysRateLimiter()}
		tap.config.RateLimiter = limiter
		useEveryClient(b, must(client.New(tap.config))(b))
		b.want("requests through the limiter", limiter.waits.Load(), fmt.Sprint(tap.count("")))

		tap.config.RateLimiter, tap.config.QPS = nil, 7
		own := b.client.Runtime()
		c := must(client.New(tap.config, client.WithRuntimeClient(own)))(b)
		core, apps := c.Typed().CoreV1().RESTClient().GetRateLimiter(), c.Typed().AppsV1().RESTClient().GetRateLimiter()
		b.want("the rate, and whether it is shared", []any{core.QPS(), core == apps, core == c.RESTConfig().RateLimiter}, "[7 true true]")
		b.want("the caller's client is used", c.Runtime() == own, "true")
	})
}

func TestMissesRefreshOnceAndCannotFlood(t *testing.T) {
	onEachServer(t, func(b *bed) {
		tap := b.tap()
		c := must(client.New(tap.config))(b)
		boats := schema.GroupKind{Group: b.group, Kind: "Boat"}
		b.want("a miss before the install", meta.IsNoMatchError(errorOf(c.Mapper().RESTMapping(boats))), "true")
		b.install(boatsCRD(version("v1", true, seats)))
		b.together(50, func(int) error { return errorOf(c.Mapper().RESTMapping(boats)) })
		b.want("discoveries", tap.discoveries(), "2")
		b.want("a short name", must(c.Mapper().KindFor(schema.GroupVersionResource{Resource: b.expand("bNS")}))(b), "GROUP/v1, Kind=Boat")

		flood := func(kind func(i int) string, burst, perSecond float64) {
			began, before := time.Now(), tap.discoveries()
			for i := range 500 {
				if _, err := c.Mapper().RESTMapping(schema.GroupKind{Group: b.group, Kind: kind(i)}); !meta.IsNoMatchError(err) {
					b.Fatal(err)
				}
			}
			if got, most := tap.discoveries()-before, burst+perSecond*time.Since(began).Seconds(); float64(got) > most {
				b.Errorf("500 misses made %d discoveries, want at most %.0f", got, most)
			}
		}
		flood(func(int) string { return "Ghost" }, 3, 1)
		// One missing kind has not used up the share of others.
		raft := must(crd.FromNames(crd.Kind{Group: b.group, Name: "Raft"}))(b)
		must(b.factory.Install(b.ctx, []*crd.Definition{raft}, crd.InstallOptions{}))(b)
		must(c.Mapper().RESTMapping(schema.GroupKind{Group: b.group, Kind: "Raft"}))(b)
		flood(func(i int) string { return fmt.Sprint("Ghost", i) }, 10, 2)
		// No ration holds back what is installed through the bundle itself.
		ghost := must(crd.FromNames(crd.Kind{Group: b.group, Name: "Ghost"}))(b)
		must(must(crd.NewFactory(c.RESTConfig()))(b).Install(b.ctx, []*crd.Definition{ghost}, crd.InstallOptions{}))(b)
		must(c.Mapper().RESTMapping(schema.GroupKind{Group: b.group, Kind: "Ghost"}))(b)
	})
}

func TestRemovedAndRescopedKindsAreNoticed(t *testing.T) {
	onEachServer(t, func(b *bed) {
		namespaced := boatsCRD(version("v1", true, seats))
		b.install(namespaced)
		inNamespace, inCluster := b.objects(boat("a", ""))[0], b.objects(boat("a", ""))[0]
		inCluster.SetNamespace("")
		b.check(b.client.Runtime().Create(b.ctx, inNamespace.DeepCopy()))
		b.wantError(errorOf(b.client.Resource(b.ctx, inCluster)), `Boat "a" has no namespace, but its kind is namespaced`)

		b.check(b.factory.Remove(b.ctx, "boats."+b.group))
		b.install(strings.Replace(namespaced, "Namespaced", "Cluster", 1))
		boats := must(b.client.Resource(b.ctx, inCluster))(b)
		b.check(b.client.Runtime().Create(b.ctx, inCluster.DeepCopy()))
		b.wantError(errorOf(b.client.Info(b.ctx, inNamespace)), `Boat "a" has the namespace "NS", but its kind is cluster-scoped`)

		_, err := boats.Get(b.ctx, "absent", metav1.GetOptions{})
		b.wantError(err, `"absent" not found`)
		b.want("a missing object leaves the cache fresh", b.client.Discovery().Fresh(), "true")
		b.check(b.factory.Remove(b.ctx, "boats."+b.group))
		b.want("a request for the removed kind is NotFound", apierrors.IsNotFound(errorOf(boats.List(b.ctx, metav1.ListOptions{}))), "true")
		b.want("and then it is no match", meta.IsNoMatchError(errorOf(b.client.Resource(b.ctx, inCluster))), "true")
	})
}

func TestABrokenGroupLeavesTheRest(t *testing.T) {
	onEachServer(t, func(b *bed) {
		tap := b.tap()
		// Without aggregated discovery, each group is a request of its own that can fail.
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if r.URL.Path == "/apis/batch/v1" {
				return answer(http.StatusServiceUnavailable, "{}"), nil
			}
			r = r.Clone(r.Context())
			r.Header.Set("Accept", "application/json")
			return next.RoundTrip(r)
		})
		c := must(client.New(tap.config))(b)
		b.want("a short name", must(c.Mapper().ResourceFor(schema.GroupVersionResource{Resource: "deploy"}))(b), "apps/v1, Resource=deployments")
		lists, err := c.Discovery().ServerPreferredResources()
		b.want("the lists are partial", discovery.IsGroupDiscoveryFailedError(err) &&
			slices.ContainsFunc(lists, func(l *metav1.APIResourceList) bool { return l.GroupVersion == "apps/v1" }), "true")
		jobs := schema.GroupKind{Group: "batch", Kind: "Job"}
		b.wantError(errorOf(c.Mapper().RESTMapping(jobs)), "batch/v1", "unable to handle the request")
		// The factory has its own way with such a server.
		must(must(crd.NewFactory(tap.config))(b).Install(b.ctx, b.definitions(boatsCRD(version("v1", true, seats))), crd.InstallOptions{}))(b)
		tap.handle(nil)
		must(c.Mapper().RESTMapping(jobs))(b)
	})
}

func TestInfo(t *testing.T) {
	onEachServer(t, func(b *bed) {
		const text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NS}, data: {k: v}}"
		b.apply(text)
		typed := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: b.namespace}}
		for want, object := range map[string]ctrlclient.Object{"*v1.ConfigMap": typed, "*unstructured.Unstructured": b.objects(text)[0]} {
			info, again := must(b.client.Info(b.ctx, object))(b), must(b.client.Info(b.ctx, object))(b)
			b.check(info.Get())
			b.want("the type read, and whether the client is cached", []any{reflect.TypeOf(info.Object), info.Client == again.Client}, "["+want+" true]")
			b.wantText(fmt.Sprint(info.Object), "k:", "v")
		}
	})
}
