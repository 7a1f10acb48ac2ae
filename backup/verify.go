package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/toolkit/managers"
)

// VerifyOptions adjust [Verify].
type VerifyOptions struct {
	// Progress gets the number of objects done. Calls do not overlap.
	Progress func(Progress)
}

// Verify restores a snapshot to a throwaway server, reads each object back, and compares it with the saved one: its
// fields, its owners and its field managers. The server may add defaults. Each outcome is [Verified], [Failed], or
// [Skipped] if a restore does not write the object or an aggregated API serves it. The error is set if any failed.
//
// The server must be new, and should have its webhook admission plugins off, as it gets the snapshot's webhook
// configurations. The CRDs are written without their conversion webhooks.
func Verify(ctx context.Context, config *rest.Config, snapshot *Snapshot, options VerifyOptions) ([]Outcome, error) {
	overwriting := RestoreOptions{Update: true, WebhookTimeout: -1, Progress: options.Progress}
	r, err := newRestorer(ctx, config, snapshot, overwriting)
	if err != nil {
		return nil, err
	}
	if err := r.checkNew(ctx); err != nil {
		return nil, err
	}
	r.withoutConversion = true
	for _, s := range r.steps {
		if slices.Contains(snapshot.report.AggregatedGroups, s.Group) && r.definitions[s.groupKind()] == nil {
			s.skipReason = "it belongs to an aggregated API, which only its own server can check"
		}
	}
	err = r.run(ctx)
	if err == nil {
		r.progress("comparing")
		err = concurrently(ctx, len(r.steps), func(ctx context.Context, i int) error {
			s := r.steps[i]
			if s.outcome.Action == Failed || s.outcome.Action == Skipped {
				return nil
			}
			s.outcome.Action = Verified
			return s.outcome.fail(r.compare(ctx, s))
		})
	}
	outcomes := r.outcomes()
	return outcomes, cmp.Or(err, failures(outcomes))
}

// checkNew keeps a verification from overwriting the objects of a server that is in use.
func (r *restorer) checkNew(ctx context.Context) error {
	definitions, err := r.Definitions(ctx)
	if err != nil {
		return err
	}
	list, err := r.Metadata.Resource(definitions).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	if len(list.Items) > 0 {
		return errors.New("a verification needs a new server, and this one has CRDs")
	}
	for namespace, err := range listLatest(r.Server)(ctx, namespacesAddress(), "", metav1.ListOptions{}) {
		if err != nil {
			return err
		}
		if name := namespace.GetName(); name != metav1.NamespaceDefault && !isSystemNamespace(name) {
			return fmt.Errorf("a verification needs a new server, and this one has the namespace %s", name)
		}
	}
	return nil
}

func (r *restorer) compare(ctx context.Context, s *step) error {
	saved, objects, err := r.expected(ctx, s)
	if err != nil {
		return err
	}
	live, err := objects.Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	owners := saved.GetOwnerReferences()
	for _, owner := range owners {
		restored, i := r.ownerStep(owner.UID), indexOfOwner(live.GetOwnerReferences(), owner)
		if restored != nil && (i < 0 || live.GetOwnerReferences()[i].UID != restored.newUID) {
			return objectErrorf("it came back without its owner %s", ownerRef(owner, ""))
		}
	}
	rekeyOwners(saved, owners, live.GetOwnerReferences())
	if !managers.Parse(live.GetManagedFields()).Covers(othersIn(saved.GetManagedFields())) {
		return objectError("it came back without its field managers")
	}
	drop(saved, []string{"metadata"}, "ownerReferences", "managedFields")
	drop(saved, []string{"metadata", "annotations"}, pendingOwners, pendingStatus)
	dropNodePorts(saved, replacedSlots(live))
	if paths := missingFrom("", saved.Object, live.Object); len(paths) > 0 {
		return objectErrorf("it came back different in %s", listPaths(paths))
	}
	return nil
}

// expected returns what a restore must bring back of an object, with its former owners, and where it is.
func (r *restorer) expected(ctx context.Context, s *step) (*unstructured.Unstructured, *collection, error) {
	// The restore has made the same notes.
	silent := &step{item: s.item, outcome: &Outcome{Ref: s.Ref}}
	var stored *unstructured.Unstructured
	var objects *collection
	var err error
	if s.is(definitionKind) {
		if stored, _, err = r.loadDefinition(s); err == nil {
			objects, err = r.locate(ctx, s.Ref, "v1")
		}
	} else {
		stored, objects, err = r.chooseVersion(ctx, silent)
	}
	if err != nil {
		return nil, nil, err
	}
	saved, err := r.portableFor(ctx, stored, r.keepsStatus(stored))
	if s.is(clusterRoleKind) && stored.Object["aggregationRule"] != nil && err == nil {
		delete(saved.Object, "rules")
	}
	return saved, objects, err
}
