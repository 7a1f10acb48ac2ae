package toolkit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/testbed"
)

type Boat struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Seats int64 `json:"seats,omitempty" crd:"min=1,default=2"`
		Oars  []Oar `json:"oars,omitempty" crd:"listMapKeys=side"`
	} `json:"spec"`
	Status struct {
		Afloat bool `json:"afloat"`
	} `json:"status,omitzero"`
}

type Oar struct {
	Side   string `json:"side"`
	Length int    `json:"length,omitempty"`
}

func (b *bed) boats() (*crd.Definition, *crd.Store[Boat]) {
	b.Helper()
	definition := must(crd.FromTypes(crd.Kind{Group: b.group}, crd.VersionOf[Boat]("v1")))(b)
	must(b.factory.Install(b.ctx, []*crd.Definition{definition}, crd.InstallOptions{}))(b)
	return definition, must(crd.NewStore[Boat](b.ctx, b.factory, definition, ""))(b)
}

func (b *bed) boat(name string) *Boat {
	return &Boat{ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: name, Labels: map[string]string{"name": name}}}
}

func addSeat(boat *Boat) error {
	boat.Spec.Seats++
	return nil
}

func TestStoreVerbs(t *testing.T) {
	onEachServer(t, func(b *bed) {
		definition, boats := b.boats()
		b.want("the default", must(boats.Create(b.ctx, b.boat("a")))(b).Spec.Seats, "2")
		b.want("a second create", apierrors.IsAlreadyExists(errorOf(boats.Create(b.ctx, b.boat("a")))), "true")
		b.together(20, func(int) error { return errorOf(boats.Update(b.ctx, b.namespace, "a", addSeat)) })
		afloat := must(boats.UpdateStatus(b.ctx, b.namespace, "a", func(boat *Boat) error { boat.Status.Afloat = true; return nil }))(b)
		b.want("after racing updates, and one of the status", []any{afloat.Spec.Seats, afloat.Status}, "[22 {true}]")

		big := b.boat("b")
		big.Spec.Seats = 1<<53 + 1
		applied := must(boats.Apply(b.ctx, big, metav1.ApplyOptions{}))(b)
		b.want("applied", []any{applied.Spec.Seats, applied.ManagedFields[0].Manager}, "[9007199254740993 coracle]")
		applied.Spec.Seats = 1
		b.want("another manager", apierrors.IsConflict(errorOf(boats.Apply(b.ctx, applied, metav1.ApplyOptions{FieldManager: "other"}))), "true")
		must(boats.Apply(b.ctx, applied, metav1.ApplyOptions{FieldManager: "other", Force: true}))(b)
		b.want("listed in pages", len(must(boats.List(b.ctx, "", metav1.ListOptions{Limit: 1}))(b)), "2")
		b.want("selected", must(boats.List(b.ctx, b.namespace, metav1.ListOptions{LabelSelector: "name!=a"}))(b)[0].Spec.Seats, "1")
		b.check(boats.Delete(b.ctx, b.namespace, "b", metav1.DeleteOptions{}))
		b.want("deleted", apierrors.IsNotFound(errorOf(boats.Get(b.ctx, b.namespace, "b"))), "true")

		update := func(change func(*Boat) error) error { return errorOf(boats.Update(b.ctx, b.namespace, "a", change)) }
		b.wantError(update(func(*Boat) error { return errors.New("not today") }), "not today")
		b.wantError(update(func(boat *Boat) error { boat.Spec.Seats = -1; return nil }), "spec.seats")
		b.wantError(update(func(boat *Boat) error { boat.Name = "c"; return nil }), "cannot change an object's name")
		b.wantError(errorOf(boats.Get(b.ctx, "", "a")), "Boat is namespaced, but no namespace is given")
		b.wantError(errorOf(crd.NewStore[Oar](b.ctx, b.factory, definition, "")), "needs the field metav1.ObjectMeta")
		b.wantError(errorOf(crd.NewStore[Boat](b.ctx, b.factory, must(crd.FromNames(crd.Kind{Group: b.group, Name: "Raft"}))(b), "")), "install the definition first")
		// The caller's copy may be wrong about the names and the scope.
		definition.Spec.Names.Kind, definition.Spec.Scope = "Vessel", "Cluster"
		must(must(crd.NewStore[Boat](b.ctx, b.factory, definition, "v1"))(b).Create(b.ctx, b.boat("c")))(b)
	})
}

func TestUpdateKeepsFieldsThatTheStructLacks(t *testing.T) {
	onEachServer(t, func(b *bed) {
		definition := must(crd.FromNames(crd.Kind{Group: b.group, Name: "Boat"}))(b)
		must(b.factory.Install(b.ctx, []*crd.Definition{definition}, crd.InstallOptions{}))(b)
		b.apply(boat("a", "seats: 1, flag: {colour: red}, oars: [{side: port, wood: ash}, {side: starboard, wood: elm}]"))
		tap := b.tap()
		boats := must(crd.NewStore[Boat](b.ctx, must(crd.NewFactory(tap.config))(b), definition, ""))(b)
		must(boats.Update(b.ctx, b.namespace, "a", func(*Boat) error { return nil }))(b)
		b.want("writes for no change", tap.writes(), "0")
		must(boats.Update(b.ctx, b.namespace, "a", func(boat *Boat) error {
			boat.Spec.Oars[1].Length, boat.Spec.Seats = 3, 0
			return nil
		}))(b)
		b.want("the stored spec", must(b.get(boat("a", "")))(b).Object["spec"], "map[flag:map[colour:red] oars:[map[side:port wood:ash] map[length:3 side:starboard wood:elm]]]")
		b.wantError(errorOf(boats.UpdateStatus(b.ctx, b.namespace, "a", addSeat)), "has no status subresource")
	})
}

func TestEmbeddedKubernetesTypesRoundTrip(t *testing.T) {
	type Voyage struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`
		Job               batchv1.JobTemplateSpec `json:"job"`
		Set               *appsv1.StatefulSet     `json:"set,omitempty"`
		Service           *corev1.ServiceSpec     `json:"service,omitempty"`
	}
	onEachServer(t, func(b *bed) {
		definition := must(crd.FromTypes(crd.Kind{Group: b.group, ClusterScoped: true}, crd.VersionOf[Voyage]("v1")))(b)
		must(b.factory.Install(b.ctx, []*crd.Definition{definition}, crd.InstallOptions{}))(b)
		var voyage Voyage
		b.check(yaml.UnmarshalStrict([]byte(`{metadata: {name: a}, job: {spec: {template: {metadata: {labels: {k: v}}, spec: {containers: [{name: c,
			resources: {limits: {cpu: 500m}}, ports: [{containerPort: 80, protocol: UDP}], readinessProbe: {tcpSocket: {port: http}}}]}}}}}`), &voyage))
		stored := must(must(crd.NewStore[Voyage](b.ctx, b.factory, definition, ""))(b).Create(b.ctx, &voyage))(b)
		b.want("the difference", cmp.Diff(voyage.Job, stored.Job), "")
	})
}

// watchEvents returns a function that reads the next events of a watch, as text.
func watchEvents(ctx context.Context, b *bed, boats *crd.Store[Boat]) func(count int) string {
	next, stop := iter.Pull2(boats.Watch(ctx, b.namespace, metav1.ListOptions{}))
	b.Cleanup(stop)
	return func(count int) string {
		var events []string
		for range count {
			switch event, err, more := next(); {
			case !more:
				events = append(events, "end")
			case err != nil:
				events = append(events, err.Error())
			default:
				events = append(events, fmt.Sprint(event.Type, " ", event.Object.Name, " ", event.Object.Spec.Seats))
			}
		}
		return strings.Join(events, ", ")
	}
}

func TestWatchSurvivesA410(t *testing.T) {
	onEachServer(t, func(b *bed) {
		definition, boats := b.boats()
		for _, name := range []string{"changed", "deleted", "replaced", "same"} {
			must(boats.Create(b.ctx, b.boat(name)))(b)
		}
		tap := b.tap()
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if r.URL.Query().Has("watch") && tap.count("watch=true") == 1 {
				return answer(http.StatusOK, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`), nil
			}
			return next.RoundTrip(r)
		})
		ctx, cancel := context.WithCancel(b.ctx)
		defer cancel()
		read := watchEvents(ctx, b, must(crd.NewStore[Boat](b.ctx, must(crd.NewFactory(tap.config))(b), definition, ""))(b))
		b.want("at first", read(4), "ADDED changed 2, ADDED deleted 2, ADDED replaced 2, ADDED same 2")

		must(boats.Update(b.ctx, b.namespace, "changed", addSeat))(b)
		b.check(errors.Join(boats.Delete(b.ctx, b.namespace, "deleted", metav1.DeleteOptions{}), boats.Delete(b.ctx, b.namespace, "replaced", metav1.DeleteOptions{}),
			errorOf(boats.Create(b.ctx, b.boat("replaced"))), errorOf(boats.Create(b.ctx, b.boat("new")))))
		b.want("what it missed", read(5), "MODIFIED changed 3, ADDED new 2, DELETED replaced 2, ADDED replaced 2, DELETED deleted 2")
		must(boats.Update(b.ctx, b.namespace, "same", addSeat))(b)
		b.want("and from then on", read(1), "MODIFIED same 3")
		cancel()
		b.want("at the end", read(2), "context canceled, end")
	})
}

func TestWatchSurvivesARestart(t *testing.T) {
	t.Parallel()
	config := coracle.Config{DataDir: t.TempDir(), Listen: must(testbed.FreeAddresses(1))(t)[0]}
	first := must(coracle.Start(t.Context(), config))(t)
	defer first.Close()
	b := newBed(t, &testbed.Server{Config: first.RESTConfig()})
	_, boats := b.boats()
	must(boats.Create(b.ctx, b.boat("a")))(b)
	read := watchEvents(b.ctx, b, boats)
	must(boats.Update(b.ctx, b.namespace, "a", addSeat))(b)
	b.want("before", read(1), "ADDED a 3")
	must(boats.Update(b.ctx, b.namespace, "a", addSeat))(b)
	b.want("while it watches", read(1), "MODIFIED a 4")

	b.check(first.Close())
	after := make(chan string, 1)
	go func() { after <- read(1) }()
	defer must(coracle.Start(t.Context(), config))(t).Close()
	b.eventually("the server answers", func() bool { return errorOf(boats.Get(b.ctx, b.namespace, "a")) == nil })
	must(boats.Update(b.ctx, b.namespace, "a", addSeat))(b)
	b.want("after", <-after, "MODIFIED a 5")
}
