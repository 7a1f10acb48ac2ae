package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/toolkit/remote"
	"github.com/coracle/coracle/registration"
)

// TakeOptions adjust [Take].
type TakeOptions struct {
	// Selection's namespaces do not narrow the cluster-scoped objects of registered kinds. A kind that it names needs
	// no registration.
	Selection
	// Unregistered takes the custom kinds that have no registration too, other than those of
	// [registration.DefaultSkipGroups].
	Unregistered bool
	// All takes every object that the selection does not exclude: also those of the system's namespaces, of
	// unregistered kinds and aggregated APIs, and those that a cluster makes. A restore then writes the statuses too.
	All bool
	// Strict fails with [ErrIncomplete] if anything is left out, other than a harmless [Omission].
	Strict bool
	// Progress gets the number of objects read.
	Progress func(Progress)
}

// Take reads the registered kinds and the namespaced built-in ones, with their CRDs, registrations and namespaces,
// and the cluster-scoped objects that people made. Of those, a selection by namespace or label takes the ones that
// its objects refer to. By default it leaves out Events, Leases, aggregated APIs, and what a cluster makes again.
// The [Report] names each kind that has such objects.
//
// All is read at one resourceVersion. If that is compacted away, Take starts again, a few times. If the server
// cannot give one, each kind is read as it then is, and [Report.Inconsistent] says so. The same goes for a kind
// that the server keeps in a database of its own.
func Take(ctx context.Context, config *rest.Config, options TakeOptions) (*Snapshot, error) {
	if _, err := options.check(); err != nil {
		return nil, err
	}
	server, err := remote.New(config)
	if err != nil {
		return nil, err
	}
	const attempts = 4
	var obstacle error
	for attempt := 1; attempt <= attempts && !errors.Is(obstacle, errNoConsistentList); attempt++ {
		version, err := currentVersion(ctx, server)
		if err != nil {
			return nil, err
		}
		at := &moment{server: server, version: version, ownClock: map[schema.GroupResource]bool{}}
		snapshot, err := take(ctx, server, at.list, options)
		if err == nil {
			snapshot.report.Inconsistent = at.inconsistency()
			if snapshot.report.Inconsistent == "" {
				snapshot.report.ResourceVersion = version
			}
		}
		obstacle = err
		if !errors.Is(err, errRetryNewerVersion) && !errors.Is(err, errNoConsistentList) {
			return snapshot, err
		}
	}
	snapshot, err := take(ctx, server, listLatest(server), options)
	if err == nil {
		snapshot.report.Inconsistent = obstacle.Error()
	}
	return snapshot, err
}

// snapshotter is one attempt at a snapshot.
type snapshotter struct {
	*Snapshot
	*inventory
	*selector
	options TakeOptions
	// list reads what is taken, and latest what is only looked for.
	list, latest lister
	referents    *referents
}

func take(ctx context.Context, server *remote.Server, list lister, options TakeOptions) (_ *Snapshot, err error) {
	t := &snapshotter{
		Snapshot: newSnapshot(), options: options, list: list, latest: listLatest(server),
		referents: newReferents(options.Selection),
	}
	t.report = Report{
		Taken: time.Now().UTC().Truncate(time.Second), Kinds: map[string]int{}, All: options.All, FieldManagers: true,
	}
	if t.report.KubernetesVersion, err = server.Release(ctx); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	if t.inventory, err = takeInventory(ctx, server, list, options.All); err != nil {
		return nil, err
	}
	if t.selector, err = options.resolve(t.kinds); err != nil {
		return nil, err
	}
	t.system = options.All
	err = t.takeAll(ctx)
	if err == nil && options.Strict {
		err = t.checkWhole()
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	t.report.Objects, t.report.Notes = len(t.items), t.notes
	t.report.AggregatedGroups = t.aggregatedGroups
	return t.Snapshot, nil
}

func (t *snapshotter) takeAll(ctx context.Context) error {
	namespaces, err := t.readNamespaces(ctx)
	if err != nil {
		return err
	}
	var taken, clusterScoped []*kind
	for _, k := range t.kinds {
		switch ref := k.ref(); {
		case !t.takesKind(k), ref.is(namespaceKind, definitionKind, registrationKind):
		// The two kinds of Event show the same objects.
		case ref.is("Event.events.k8s.io") && (!t.named[k] || t.named[t.find("Event")]):
		case t.takesWhole(k):
			taken, err = append(taken, k), t.takeKind(ctx, k)
		case k.definition != nil, isEphemeral(ref), isMachineBound(ref), isServerRecord(ref):
			err = t.noteLeftOut(ctx, k)
		default:
			clusterScoped = append(clusterScoped, k)
		}
		if apierrors.IsForbidden(err) {
			err = fmt.Errorf("%w; get that right, or exclude the kind", err)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", k, err)
		}
	}
	if err := t.takeClusterScoped(ctx, clusterScoped); err != nil {
		return err
	}
	if err := t.takeNamespaces(namespaces); err != nil {
		return err
	}
	return t.takeDefinitions(ctx, taken)
}

// takesWhole tells whether a kind's selected objects are taken, whether or not others refer to them.
func (t *snapshotter) takesWhole(k *kind) bool {
	switch {
	case k.registered, t.named[k]:
		return true
	case k.definition != nil:
		return t.options.All || t.options.Unregistered && !slices.Contains(registration.DefaultSkipGroups(), k.Group)
	case k.Namespaced:
		return t.options.All || !isEphemeral(k.ref())
	}
	return t.options.All && !t.narrowed()
}

// keep adds an object to the snapshot, or a further version of one.
func (t *snapshotter) keep(object *unstructured.Unstructured) error {
	if t.options.Progress != nil {
		t.options.Progress(Progress{Step: "reading", Done: len(t.items)})
	}
	if ref := refOf(object); t.byRef[ref] == nil {
		t.report.Kinds[ref.groupKind().String()]++
		if t.narrowed() && !ref.is(definitionKind) {
			t.referents.add(object)
		}
	}
	return t.add(object)
}

// each visits the objects of a kind in the selected namespaces, for as long as visit says so.
func (t *snapshotter) each(
	ctx context.Context, list lister, k *kind, options metav1.ListOptions,
	visit func(*unstructured.Unstructured) (more bool, err error),
) error {
	for _, scope := range t.scopesOf(k) {
		for object, err := range list(ctx, k.address(), scope, options) {
			if err != nil {
				return err
			}
			if !t.takesNamespace(object.GetNamespace()) {
				t.omitSystem(k, object)
				continue
			}
			if more, err := visit(object); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *snapshotter) selected() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: t.labels.String(), Limit: objectsPage}
}

func (t *snapshotter) takeKind(ctx context.Context, k *kind) error {
	selecting, err := t.derivedEndpoints(ctx, k)
	if err != nil {
		return err
	}
	var check *refusalCheck
	err = t.each(ctx, t.list, k, t.selected(), func(object *unstructured.Unstructured) (_ bool, err error) {
		switch ref := refOf(object); {
		case t.options.All:
		case k.Namespaced && k.Group != rbacGroup && isClusterOwn(object):
			t.omit(k, clusterOwn)
			return true, nil
		case isDerived(ref, object) || selecting[ref]:
			t.omit(k, derived)
			return true, nil
		}
		if check == nil {
			if check, err = t.newRefusalCheck(ctx, k); err != nil {
				return false, err
			}
		}
		check.examine(ctx, object)
		return true, t.keep(object)
	})
	if err != nil || check == nil {
		return err
	}
	t.report.Refused = append(t.report.Refused, check.lines(k)...)
	return t.takeOtherVersions(ctx, k)
}

// derivedEndpoints returns the Endpoints that the cluster makes for Services, if the kind is that of Endpoints.
func (t *snapshotter) derivedEndpoints(ctx context.Context, k *kind) (map[Ref]bool, error) {
	services := t.find("Service")
	if !k.ref().is("Endpoints") || services == nil || t.options.All {
		return nil, nil
	}
	selecting := map[Ref]bool{}
	err := t.each(ctx, t.list, services, metav1.ListOptions{}, func(service *unstructured.Unstructured) (bool, error) {
		selecting[Ref{Kind: k.Kind, Namespace: service.GetNamespace(), Name: service.GetName()}] = hasSelector(service)
		return true, nil
	})
	return selecting, err
}

// takeOtherVersions reads the objects that were taken of a kind again, in each version in which they can differ.
func (t *snapshotter) takeOtherVersions(ctx context.Context, k *kind) error {
	if t.report.Kinds[k.String()] == 0 {
		return nil
	}
	options := t.selected()
	if !t.takesWhole(k) {
		options.LabelSelector = ""
	}
	for _, version := range k.others {
		other := *k
		other.Version = version
		err := t.each(ctx, t.list, &other, options, func(object *unstructured.Unstructured) (bool, error) {
			if it := t.byRef[refOf(object)]; it == nil || it.uid != object.GetUID() {
				return true, nil
			}
			return true, t.keep(object)
		})
		// A conversion webhook that is down must not stand in the way of a backup.
		if apierrors.IsInternalError(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) {
			t.notes = append(t.notes, fmt.Sprintf("%s was read in %s, but could not be in %s: %v",
				k, k.Version, version, err))
		} else if err != nil {
			return err
		}
	}
	return nil
}
