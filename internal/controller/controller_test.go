package controller

import (
	"context"
	"fmt"
	"log/slog"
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
	"k8s.io/client-go/util/workqueue"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/commit"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
	"github.com/coracle/coracle/internal/storage/view"
)

// countingStore counts the keys that the controller finds.
type countingStore struct {
	store.Store
	found atomic.Int64
}

func (s *countingStore) Search(ctx context.Context, filter store.Filter, after int64, limit int) ([]store.Match, error) {
	keys, err := s.Store.Search(ctx, filter, after, limit)
	s.found.Add(int64(len(keys)))
	return keys, err
}

// world is a controller on a memory store, with the namespace "a". A test either runs it, or steps through its tasks.
type world struct {
	*Controller
	t       *testing.T
	counted *countingStore
	running sync.WaitGroup
	// ran counts the tasks that the test has stepped through.
	ran map[job]int
}

const (
	configMap  = "v1 ConfigMap"
	namespace  = "v1 Namespace"
	widget     = "example.com/v1 Widget"
	definition = "apiextensions.k8s.io/v1 CustomResourceDefinition"
	widgets    = "widgets.example.com"
	hold       = `"finalizers":["example.com/hold"]`
)

func newWorld(t *testing.T, log slog.Handler, wrap func(store.Store) store.Store) *world {
	objects, logger := memory.New(), slog.New(log)
	changes, err := feed.New(t.Context(), feed.Config{Log: objects, Logger: logger, Window: time.Hour, Bytes: 8 << 20})
	if err != nil {
		t.Fatal(err)
	}
	current := view.New(view.Config{Index: objects, Feed: changes, Logger: logger, Bytes: 256 << 20, Pinned: func(store.Collection) bool { return true }})
	committer := commit.New(objects, changes, logger)
	w := &world{t: t, counted: &countingStore{Store: wrap(objects)}, ran: map[job]int{}}
	w.Controller = New(Config{
		Store: w.counted, Cache: current, Log: logger, WatchWindow: time.Hour,
		Catalog: catalog.New(builtin.Kinds(builtin.Environment{Claimants: objects.Claimants}), custom.Environment{}, logger),
		Resources: &verbs.Service{
			Cache: current, Feed: changes, Committer: committer, CollectionsIn: objects.CollectionsIn, Owners: objects.Owners,
			Admission: &admission.Chain{}, MaxObjectBytes: 1 << 20,
		},
	})
	changes.Observe(w.Controller)
	w.running.Go(func() { committer.Run(t.Context()) })
	t.Cleanup(w.running.Wait)
	t.Cleanup(w.queue.ShutDown)
	w.create(namespace, "a", "", "")
	return w
}

func plainWorld(t *testing.T) *world {
	return newWorld(t, slog.NewTextHandler(t.Output(), nil), func(s store.Store) store.Store { return s })
}

// steppedWorld leads, but runs its tasks only in step.
func steppedWorld(t *testing.T) *world {
	w := plainWorld(t)
	w.leading.Store(true)
	return w
}

func (w *world) run() { w.running.Go(func() { w.Run(w.t.Context()) }) }

// step runs the queued tasks, and those that they queue, one at a time.
func (w *world) step() {
	for w.queue.Len() > 0 {
		next, _ := w.queue.Get()
		w.ran[next.job]++
		w.work(w.t.Context(), next)
	}
}

func (w *world) check(_ any, err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) request(typeName, name string) verbs.Request {
	kinds, err := w.Catalog.Current(w.t.Context(), w.Cache.Fresh())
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
	result, err := w.Resources.Create(w.t.Context(), r,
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
	w.check(w.Resources.Patch(w.t.Context(), w.request(typeName, name), body, metav1.PatchOptions{}))
}

func (w *world) delete(typeName, name string, policy metav1.DeletionPropagation) {
	w.t.Helper()
	w.check(w.Resources.Delete(w.t.Context(), w.request(typeName, name), metav1.DeleteOptions{PropagationPolicy: &policy}))
}

// get returns nil if there is no such object.
func (w *world) get(typeName, name string) *storage.Object {
	r := w.request(typeName, name)
	obj, err := w.Cache.Latest().Get(w.t.Context(), r.Kind.Key(r.Namespace, name))
	w.check(nil, err)
	return obj
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	ticker := time.NewTicker(time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(time.Minute); !holds(); <-ticker.C {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (w *world) stepUntilGone(typeName, name string) {
	w.t.Helper()
	w.eventually(name+" is gone", func() bool {
		w.step()
		return w.get(typeName, name) == nil
	})
}

// wantNoWorkLeft is for a stepped world.
func (w *world) wantNoWorkLeft() {
	w.t.Helper()
	w.step()
	want(w.t, "waiting tasks", len(w.waiting.tasks)+len(w.waiting.events), 0)
	want(w.t, "checks due", len(w.checks.keys()), 0)
	want(w.t, "removals", len(w.removals.unsifted)+len(w.removals.queued), 0)
	want(w.t, "foreground owners", len(w.foreground.owners), 0)
	want(w.t, "terminating namespaces", len(w.recounts.pauses), 0)
}

func ownedBy(references ...string) string {
	return `"ownerReferences":[` + strings.Join(references, ",") + `]`
}

func TestNothingWaitsOnBehalfOfAnObjectThatHasGone(t *testing.T) {
	w := steppedWorld(t)
	w.create(configMap, "of-unserved", ownedBy(`{"apiVersion":"none.example.com/v1","kind":"None","name":"x","uid":"x"}`), "")
	w.create(configMap, "held", hold+","+ownedBy(w.create(configMap, "owner", "", "")), "")
	w.create("v1 Pod", "user", "", `"spec":{"nodeName":"n","containers":[{"name":"a","image":"a"}],
		"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"claim"}}]}`)
	w.create("v1 PersistentVolumeClaim", "claim", `"finalizers":["`+admission.ClaimProtection+`"]`,
		`"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}`)
	w.delete(configMap, "owner", metav1.DeletePropagationForeground)
	w.delete("v1 PersistentVolumeClaim", "claim", metav1.DeletePropagationBackground)
	w.step()
	want(t, "waiting tasks", len(w.waiting.events), 3)

	// What each waits for never happens.
	w.delete(configMap, "of-unserved", metav1.DeletePropagationBackground)
	w.patch(configMap, "owner", `"finalizers":null`)
	w.patch("v1 PersistentVolumeClaim", "claim", `"finalizers":null`)
	w.wantNoWorkLeft()
}

func TestADependentIsCollectedOnceTheKindOfItsOwnerIsServed(t *testing.T) {
	w := steppedWorld(t)
	w.create(configMap, "early", ownedBy(`{"apiVersion":"example.com/v1","kind":"Widget","name":"x","uid":"x"}`), "")
	w.step()
	want(t, "kept", w.get(configMap, "early") != nil, true)
	w.defineWidgets()
	w.stepUntilGone(configMap, "early")
	w.wantNoWorkLeft()
}

func TestADenseCascadeWritesEachObjectAFewTimes(t *testing.T) {
	const count = 100
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationForeground, metav1.DeletePropagationBackground} {
		t.Run(string(policy), func(t *testing.T) {
			w := plainWorld(t)
			w.run()
			var owners []string
			for i := range count {
				owners = append(owners, w.create(configMap, fmt.Sprint("c", i), ownedBy(owners...), ""))
			}
			w.create(configMap, "shared", ownedBy(append(owners, w.create(configMap, "stays", "", ""))...), "")
			before := w.Cache.Latest().Revision()
			w.delete(configMap, "c0", policy)
			for i := range count {
				w.eventually("all are gone", func() bool { return w.get(configMap, fmt.Sprint("c", i)) == nil })
			}
			w.eventually("one owner is left", func() bool { return len(references(w.get(configMap, "shared"))) == 1 })
			// Two writes delete an object in the foreground. Dropping references one by one would take about 5,000.
			if writes := w.Cache.Latest().Revision() - before; writes > 4*count {
				t.Errorf("the cascade took %d writes", writes)
			}
		})
	}
}

func TestObjectsThatAllOwnEachOtherGoOnceWhatBlocksThemHas(t *testing.T) {
	const count = 12
	w := steppedWorld(t)
	var all []string
	for i := range count {
		all = append(all, w.create(configMap, fmt.Sprint("c", i), "", ""))
	}
	w.create(configMap, "held", hold+","+ownedBy(all[0]), "")
	for i := range count {
		w.patch(configMap, fmt.Sprint("c", i), ownedBy(all...))
		w.step()
	}
	for i := range count {
		w.delete(configMap, fmt.Sprint("c", i), metav1.DeletePropagationForeground)
	}
	w.step()
	want(t, "the owner of the held object stays", w.get(configMap, "c0") != nil, true)
	w.patch(configMap, "held", `"finalizers":null`)
	for i := range count {
		w.stepUntilGone(configMap, fmt.Sprint("c", i))
	}
	w.wantNoWorkLeft()
}

func TestReleasingTheContentOfATerminatingParentTakesFewPasses(t *testing.T) {
	const count = 500
	for _, c := range []struct {
		parentType, parent string
		job                job
	}{{namespace, "a", cleanUpNamespace}, {definition, widgets, cleanUpCRD}, {configMap, "owner", settleDependents}} {
		t.Run(c.parent, func(t *testing.T) {
			w := steppedWorld(t)
			w.defineWidgets()
			owner := w.create(configMap, "owner", "", "")
			for i := range count {
				w.create(widget, fmt.Sprintf("w%03d", i), hold+","+ownedBy(owner), "")
			}
			w.delete(c.parentType, c.parent, metav1.DeletePropagationForeground)
			w.step()
			clear(w.ran)
			w.counted.found.Store(0)
			began := time.Now()
			for i := range count {
				want(t, "the parent stays", w.get(c.parentType, c.parent) != nil, true)
				w.patch(widget, fmt.Sprintf("w%03d", i), `"finalizers":null`)
				w.step()
			}
			w.stepUntilGone(c.parentType, c.parent)
			w.wantNoWorkLeft()

			// A pass at each release would find 125,000 objects. A namespace's conditions are allowed one per 200 µs.
			allowed := int64(30 * count)
			if c.job == cleanUpNamespace {
				allowed += int64(time.Since(began) / (200 * time.Microsecond))
			} else if w.ran[c.job] > count/10 {
				t.Errorf("the parent was looked at %d times", w.ran[c.job])
			}
			if found := w.counted.found.Load(); found > allowed {
				t.Errorf("the controller found %d objects, want at most %d", found, allowed)
			}
		})
	}
}

func TestANamespaceCountsWhatIsLeft(t *testing.T) {
	w := plainWorld(t)
	w.run()
	for i := range 20 {
		w.create(configMap, fmt.Sprint("c", i), hold, "")
	}
	w.delete(namespace, "a", metav1.DeletePropagationBackground)
	for left := 20; left > 0; left-- {
		message := fmt.Sprintf("configmaps. has %d resource instances", left)
		w.eventually(message, func() bool { return strings.Contains(string(w.get(namespace, "a").Value), message) })
		w.patch(configMap, fmt.Sprint("c", left-1), `"finalizers":null`)
	}
	w.eventually("the namespace is gone", func() bool { return w.get(namespace, "a") == nil })
}

func TestDeletingACRDReadsOnlyTheDependentsOfItsObjects(t *testing.T) {
	w := steppedWorld(t)
	w.defineWidgets()
	unrelated := w.create(configMap, "unrelated", "", "")
	for i := range 100 {
		w.create(configMap, fmt.Sprint("c", i), ownedBy(unrelated), "")
	}
	w.create(configMap, "dependent", ownedBy(w.create(widget, "owner", "", "")), "")
	w.step()
	w.delete(definition, widgets, metav1.DeletePropagationBackground)

	// Only the CRD's own task runs, as if the collector were far behind.
	crd := w.get(definition, widgets).Key
	for w.get(definition, widgets) != nil {
		w.check(nil, w.cleanUpCRD(t.Context(), crd))
	}
	want(t, "the dependent is gone", w.get(configMap, "dependent") == nil, true)
	want(t, "objects found", w.counted.found.Load(), 1)
	w.wantNoWorkLeft()
}

func TestACRDStaysUntilTheWorkOfAnEarlierLeaderIsFound(t *testing.T) {
	w := plainWorld(t)
	w.defineWidgets()
	w.create(configMap, "dependent", ownedBy(w.create(widget, "owner", "", "")), "")
	w.delete(widget, "owner", metav1.DeletePropagationBackground)
	w.delete(definition, widgets, metav1.DeletePropagationBackground)
	w.Observe(nil)
	w.leading.Store(true)

	crd := w.get(definition, widgets).Key
	want(t, "before the work is found", w.cleanUpCRD(t.Context(), crd), errBehind)
	w.check(nil, w.resume(t.Context()))
	w.check(nil, w.cleanUpCRD(t.Context(), crd))
	want(t, "both are gone", w.get(configMap, "dependent") == nil && w.get(definition, widgets) == nil, true)
}

// panickingStore panics at the first call of each method that a goroutine of the controller starts with.
type panickingStore struct {
	store.Store
	led, asked atomic.Bool
}

func (s *panickingStore) Lead(ctx context.Context) (<-chan struct{}, error) {
	if !s.led.Swap(true) {
		panic("in Lead")
	}
	return s.Store.Lead(ctx)
}

func (s *panickingStore) Search(ctx context.Context, filter store.Filter, after int64, limit int) ([]store.Match, error) {
	if !s.asked.Swap(true) {
		panic("in Search")
	}
	return s.Store.Search(ctx, filter, after, limit)
}

// panickingLog keeps each message, and then panics.
type panickingLog struct {
	slog.Handler
	messages sync.Map
}

func (l *panickingLog) Handle(_ context.Context, record slog.Record) error {
	l.messages.Store(record.Message, true)
	panic("in the logger")
}

func TestWorkGoesOnAfterPanics(t *testing.T) {
	log := &panickingLog{Handler: slog.NewTextHandler(t.Output(), nil)}
	w := newWorld(t, log, func(s store.Store) store.Store { return &panickingStore{Store: s} })
	w.WatchWindow = 0 // no ticker takes that
	w.create(configMap, "dependent", ownedBy(w.create(configMap, "owner", "", "")), "")
	w.delete(configMap, "owner", metav1.DeletePropagationBackground)
	w.run()
	w.eventually("the dependent is gone", func() bool { return w.get(configMap, "dependent") == nil })
	for _, purpose := range []job{"take the lead", "start the periodic work", resume} {
		_, logged := log.messages.Load("cannot " + string(purpose) + "; will try again")
		want(t, "logged the failure to "+string(purpose), logged, true)
	}
}

func TestAPanicInObserveLosesNoWork(t *testing.T) {
	w := steppedWorld(t)
	w.create(configMap, "dependent", ownedBy(w.create(configMap, "owner", "", "")), "")
	w.step()
	w.queue = panickingQueue{w.queue}
	w.delete(configMap, "owner", metav1.DeletePropagationBackground)
	w.stepUntilGone(configMap, "dependent")
}

// panickingQueue panics at the first step of dealing with a removal.
type panickingQueue struct {
	workqueue.TypedRateLimitingInterface[task]
}

func (panickingQueue) AddAfter(task, time.Duration) { panic("in the queue") }
