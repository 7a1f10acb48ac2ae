package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/commit"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
	"github.com/coracle/coracle/internal/storage/view"
)

// countingStore counts the objects that are read from a store.
type countingStore struct {
	store.Store
	read atomic.Int64
}

func (s *countingStore) Search(ctx context.Context, filter store.Filter, after int64, limit int) ([]store.Match, error) {
	found, err := s.Store.Search(ctx, filter, after, limit)
	s.read.Add(int64(len(found)))
	return found, err
}

func (s *countingStore) Range(ctx context.Context, query store.Query) (store.Page, error) {
	page, err := s.Store.Range(ctx, query)
	s.read.Add(int64(len(page.Records)))
	return page, err
}

// steppedClock moves only when a test steps it.
type steppedClock struct {
	*clocktesting.FakeClock
	mu    sync.Mutex
	fired []func()
}

func newSteppedClock() *steppedClock {
	return &steppedClock{FakeClock: clocktesting.NewFakeClock(time.Now())}
}

// AfterFunc leaves the call to step, as the fake clock would make it while it holds its lock.
func (c *steppedClock) AfterFunc(delay time.Duration, call func()) clock.Timer {
	return c.FakeClock.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.fired = append(c.fired, call)
	})
}

func (c *steppedClock) step(by time.Duration) {
	c.Step(by)
	c.mu.Lock()
	fired := c.fired
	c.fired = nil
	c.mu.Unlock()
	for _, call := range fired {
		call()
	}
}

// world is a server without HTTP, on a memory store with the namespace "a".
type world struct {
	t       *testing.T
	store   *countingStore
	clock   *steppedClock
	config  Config
	manager *Manager
	stop    func()
	// cacheBytes takes effect at the next boot. With 0, all but the pinned collections are read from the store.
	cacheBytes int64
	// refused is the name of the objects that admission does not let be deleted.
	refused atomic.Value
}

const (
	configMap  = "v1 ConfigMap"
	namespace  = "v1 Namespace"
	widget     = "example.com/v1 Widget"
	definition = "apiextensions.k8s.io/v1 CustomResourceDefinition"
	widgets    = "widgets.example.com"
	hold       = `"finalizers":["example.com/hold"]`
)

// idleWorld does not run its controllers.
func idleWorld(t *testing.T) *world {
	w := &world{t: t, store: &countingStore{Store: memory.New()}, clock: newSteppedClock()}
	w.boot(slog.NewTextHandler(t.Output(), nil))
	t.Cleanup(func() { w.stop() })
	w.create(namespace, "a", "", "")
	return w
}

func runningWorld(t *testing.T) *world {
	w := idleWorld(t)
	w.run()
	return w
}

// boot makes all the parts of a server but its store.
func (w *world) boot(log slog.Handler) {
	ctx, cancel := context.WithCancel(context.Background())
	logger := slog.New(log)
	changes, err := feed.New(ctx, feed.Config{Log: w.store, Logger: logger, Window: time.Hour, Bytes: 8 << 20})
	w.check(nil, err)
	cache := view.New(view.Config{
		Index: w.store, Feed: changes, Logger: logger, Bytes: w.cacheBytes,
		Pinned: func(name store.Collection) bool {
			return slices.Contains([]string{kind.Namespaces, kind.Definitions, rbac.ClusterRoles}, name.Resource)
		},
	})
	committer := commit.New(w.store, changes, logger)
	kinds := builtin.Kinds(builtin.Environment{Claimants: w.store.Claimants, EventLifetime: time.Hour})
	w.config = Config{
		Store: w.store, Cache: cache, Log: logger, Clock: w.clock, WatchWindow: 24 * time.Hour,
		Catalog: catalog.New(release.API{}, kinds, custom.Environment{}, logger),
		Resources: &verbs.Service{
			Cache: cache, Feed: changes, Committer: committer, CollectionsIn: w.store.CollectionsIn, Owners: w.store.Owners,
			Admission: &admission.Chain{Validating: []admission.Step{w.refuse}}, MaxObjectBytes: 1 << 20, Scan: w.store.Scan,
		},
	}
	w.config.Quotas = &quota.Ledger{Catalog: w.config.Catalog, Maintained: true}
	w.manager = New(w.config)
	changes.Observe(w.manager)
	var running sync.WaitGroup
	running.Go(func() { committer.Run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
		w.manager.runner.stop()
		w.check(nil, cache.Close())
	}
}

func (w *world) refuse(_ context.Context, review *admission.Review) error {
	if review.Object == nil && review.Old.GetName() == w.refused.Load() {
		return errors.New("refused")
	}
	return nil
}

// launch runs the controllers until the world stops.
func (w *world) launch() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.manager.Run(ctx) })
	stop := w.stop
	w.stop = func() {
		cancel()
		running.Wait()
		stop()
	}
}

// run launches the controllers, and returns once they have done what needs no time to pass.
func (w *world) run() {
	w.launch()
	w.awaitTerm(nil)
}

// awaitTerm returns once a term other than the given one has started all its controllers, and has settled.
func (w *world) awaitTerm(previous *term) {
	w.t.Helper()
	ticker := time.NewTicker(time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(time.Minute); ; <-ticker.C {
		// The last controller to start sets a timer that stays.
		current := w.manager.term.Load()
		if current != nil && current != previous && keysIn(controllerOf[*volumeProtector](w).sweeps.queue) > 0 {
			w.settle()
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatal("the controllers have not started")
		}
	}
}

// restart keeps only the store.
func (w *world) restart() {
	w.stop()
	w.boot(w.config.Log.Handler())
	w.run()
}

func controllerOf[T controller](w *world) (found T) {
	for _, each := range w.manager.term.Load().controllers {
		if match, is := each.(T); is {
			found = match
		}
	}
	return found
}

func keysIn[K comparable](q *queue[K]) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.tasks)
}

// settle returns once the controllers wait, for a change or for the clock.
func (w *world) settle() { w.manager.term.Load().runner.wait() }

func (w *world) pass(duration time.Duration) {
	w.settle()
	w.clock.step(duration)
	w.settle()
}

// until lets time pass until a condition holds.
func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	w.settle()
	for seconds := 0; !holds(); seconds++ {
		if seconds == 50 {
			w.t.Fatalf("gave up waiting until %s", what)
		}
		w.pass(time.Second)
	}
}

func (w *world) untilGone(typeName, name string) {
	w.t.Helper()
	w.until(name+" is gone", func() bool { return w.get(typeName, name) == nil })
}

func (w *world) wantNoWorkLeft() {
	w.t.Helper()
	w.pass(time.Second)
	garbage, owners := controllerOf[*collector](w), controllerOf[*ownerFinalizer](w)
	want(w.t, "checks", keysIn(garbage.written)+keysIn(garbage.abandoned)+len(garbage.schedule.due), 0)
	want(w.t, "removals", len(garbage.removals.pending), 0)
	want(w.t, "owners", keysIn(owners.owners)+len(owners.owners.waiters)+len(owners.waits.owners), 0)
	want(w.t, "namespaces", keysIn(controllerOf[*namespaceFinalizer](w).namespaces), 0)
	want(w.t, "CRDs", keysIn(controllerOf[*crdFinalizer](w).crds), 0)
	want(w.t, "volumes", keysIn(controllerOf[*volumeProtector](w).deleted), 0)
}

func (w *world) check(_ any, err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) request(typeName, name string) verbs.Request {
	kinds, err := w.config.Catalog.Current(w.t.Context(), w.config.Cache.Fresh())
	w.check(nil, err)
	apiVersion, kindName, _ := strings.Cut(typeName, " ")
	k := kinds.ByType(schema.FromAPIVersionAndKind(apiVersion, kindName))
	if k.Namespaced {
		return request(k, k.Key("a", name), "")
	}
	return request(k, k.Key("", name), "")
}

// create takes further members of the metadata and of the object. It returns a blocking reference to the object.
func (w *world) create(typeName, name, metadata, members string) string {
	w.t.Helper()
	r := w.request(typeName, "")
	typed := fmt.Sprintf(`"apiVersion":%q,"kind":%q`, r.Kind.APIVersion(), r.Kind.Kind)
	join := func(first, rest string) string { return strings.TrimSuffix(first+","+rest, ",") }
	body := "{" + join(typed+`,"metadata":{`+join(fmt.Sprintf(`"name":%q`, name), metadata)+"}", members) + "}"
	result, err := w.config.Resources.Create(w.t.Context(), r,
		verbs.Body{MediaType: runtime.ContentTypeJSON, Data: []byte(body)}, metav1.CreateOptions{})
	w.check(nil, err)
	uid := gjson.GetBytes(result.JSON, "metadata.uid").Str
	return fmt.Sprintf(`{%s,"name":%q,"uid":%q,"blockOwnerDeletion":true}`, typed, name, uid)
}

func (w *world) defineWidgets() {
	w.create(definition, widgets, "", `"spec":{"group":"example.com","scope":"Namespaced",
		"names":{"plural":"widgets","kind":"Widget"},
		"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}`)
}

func (w *world) patch(typeName, name, metadata string) {
	w.t.Helper()
	body := verbs.Body{MediaType: string(types.MergePatchType), Data: []byte(`{"metadata":{` + metadata + `}}`)}
	w.check(w.config.Resources.Patch(w.t.Context(), w.request(typeName, name), body, metav1.PatchOptions{}))
}

func (w *world) delete(typeName, name string, policy metav1.DeletionPropagation) {
	w.t.Helper()
	options := metav1.DeleteOptions{PropagationPolicy: &policy}
	w.check(w.config.Resources.Delete(w.t.Context(), w.request(typeName, name), options))
}

// get returns nil if there is no such object.
func (w *world) get(typeName, name string) *storage.Object {
	r := w.request(typeName, name)
	obj, err := w.config.Cache.Latest().Get(w.t.Context(), r.Kind.Key(r.Namespace, name))
	w.check(nil, err)
	return obj
}

func (w *world) field(typeName, name, path string) string {
	return gjson.GetBytes(w.get(typeName, name).Value, path).String()
}

// fill creates objects whose names are a prefix and a number.
func (w *world) fill(typeName, prefix string, count int, metadata, members string) {
	for i := range count {
		w.create(typeName, fmt.Sprintf("%s%05d", prefix, i), metadata, members)
	}
}

func (w *world) count(typeName string) int64 {
	query := view.Query{Collection: w.request(typeName, "").Kind.Collection}
	count, err := w.config.Cache.Latest().Count(w.t.Context(), query)
	w.check(nil, err)
	return count
}

func ownedBy(references ...string) string {
	return `"ownerReferences":[` + strings.Join(references, ",") + `]`
}
