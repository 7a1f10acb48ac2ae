package backup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/registration"
)

// RestoreOptions adjust [Restore].
type RestoreOptions struct {
	// Namespaces maps the names in the snapshot to new ones.
	Namespaces map[string]string
	// Update makes the objects that exist equal to the snapshot's. By default they are skipped.
	// A CRD is updated only if that is safe for its objects.
	Update bool
	// Suspend creates the objects paused, as [Suspend] leaves them.
	Suspend bool
	// DryRun writes nothing. The server checks each object whose namespace and kind it has.
	DryRun bool
	// Diff gets each object that a dry run would write, as JSON. Before is nil for a new one. Calls do not overlap.
	Diff func(outcome Outcome, before, after []byte)
	// Progress gets the number of objects done. Calls do not overlap.
	Progress func(Progress)
}

// Restore writes a snapshot to a server: CRDs, namespaces, and then owners before their dependents.
// It returns an outcome for each object that it came to, and an error if any failed. Run again, it finishes the rest.
//
// A dependent whose owner is not in the snapshot is linked to the object of that kind and name on the server.
// If there is none, it loses the reference, for which the collector would delete it.
func Restore(ctx context.Context, config *rest.Config, snapshot *Snapshot, options RestoreOptions) ([]Outcome, error) {
	if snapshot == nil {
		return nil, errors.New("the snapshot is nil")
	}
	r := &restorer{
		RestoreOptions: options, snapshot: snapshot, mapping: options.Namespaces,
		definitions: map[schema.GroupKind]*crd.Definition{}, rules: map[schema.GroupVersionKind]registration.Resource{},
		absent: map[Ref]bool{}, stoppedPods: map[Ref]bool{},
	}
	err := r.mapping.check(snapshot)
	if err == nil {
		r.target, err = newTarget(config)
	}
	if err != nil {
		return nil, err
	}
	if options.DryRun {
		r.dryRun = []string{metav1.DryRunAll}
	}
	if err := r.readRules(ctx); err != nil {
		return nil, err
	}
	r.steps, r.byUID = order(snapshot.items)
	outcomes := make([]Outcome, len(r.steps))
	for i, s := range r.steps {
		s.outcome, outcomes[i].Ref = &outcomes[i], r.mapping.ref(s.Ref)
	}
	err = r.run(ctx)
	outcomes = slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Action == "" })
	return outcomes, cmp.Or(err, failures(outcomes))
}

// Migrate copies an application from one server to another, with no archive. It leaves the source as it is.
// Set [RestoreOptions.Suspend] unless both copies may run.
func Migrate(
	ctx context.Context, from, to *rest.Config, take TakeOptions, restore RestoreOptions,
) (Report, []Outcome, error) {
	snapshot, err := Take(ctx, from, take)
	if err != nil {
		return Report{}, nil, err
	}
	outcomes, err := Restore(ctx, to, snapshot, restore)
	return snapshot.Report(), outcomes, errors.Join(err, snapshot.Close())
}

// restorer is one call of Restore.
type restorer struct {
	RestoreOptions
	*target
	snapshot *Snapshot
	mapping  mapping
	steps    []*step
	byUID    map[types.UID]*step

	definitions   map[schema.GroupKind]*crd.Definition
	registrations []registration.ApplicationRegistration
	// absent are the namespaces and CRDs that a dry run would have written. They change only between levels.
	absent map[Ref]bool
	// stoppedPods are those that a suspension deletes.
	stoppedPods map[Ref]bool

	rulesMu sync.Mutex
	rules   map[schema.GroupVersionKind]registration.Resource
}

// readRules gathers the registrations of the snapshot, and then the target's.
func (r *restorer) readRules(ctx context.Context) error {
	for _, it := range r.snapshot.items {
		if !it.is(definitionKind, registrationKind) {
			continue
		}
		object, err := r.snapshot.load(it.forms[0])
		if err != nil {
			return err
		}
		// The server refuses, and so names, one that cannot be read here.
		if it.is(registrationKind) {
			if one, err := registrationOf(object); err == nil {
				r.registrations = append(r.registrations, one)
			}
		} else if outline, err := outlineOf(object); err == nil {
			r.definitions[schema.GroupKind{Group: outline.Spec.Group, Kind: outline.Spec.Names.Kind}] = outline
		}
	}
	theirs, err := collectRegistrations(listLatest(r.Server)(ctx, registrationsAddress(), "", metav1.ListOptions{}))
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return err
	}
	r.registrations = append(r.registrations, theirs...)
	return r.findStoppedPods()
}

func (r *restorer) findStoppedPods() error {
	for _, it := range r.snapshot.items {
		rules := r.rulesFor(it.groupKind().WithVersion(it.forms[0].version))
		if !r.Suspend || rules.PodsPath == "" {
			continue
		}
		object, err := r.snapshot.load(it.forms[0])
		if err != nil {
			return err
		}
		names, _ := podsOf(object, rules) // a path that holds no names stops no Pod
		for _, name := range names {
			r.stoppedPods[Ref{Kind: "Pod", Namespace: it.Namespace, Name: name}] = true
		}
	}
	return nil
}

func (r *restorer) rulesFor(kind schema.GroupVersionKind) registration.Resource {
	r.rulesMu.Lock()
	defer r.rulesMu.Unlock()
	rules, known := r.rules[kind]
	if !known {
		rules, _ = registration.Lookup(r.registrations, kind, r.definitions[kind.GroupKind()])
		r.rules[kind] = rules
	}
	return rules
}

// run works in batches, so that what it reports comes in order.
func (r *restorer) run(ctx context.Context) error {
	for done := 0; done < len(r.steps); {
		level, size := r.steps[done].level, 256
		if level == definitionLevel {
			size = 2 * definitionsPage
		}
		batch := r.steps[done:min(done+size, len(r.steps))]
		if end := slices.IndexFunc(batch, func(s *step) bool { return s.level != level }); end >= 0 {
			batch = batch[:end]
		}
		var err error
		if level == definitionLevel {
			err = r.restoreDefinitions(ctx, batch)
		} else {
			err = concurrently(ctx, len(batch), func(ctx context.Context, i int) error {
				return batch[i].outcome.fail(r.restore(ctx, batch[i]))
			})
		}
		if err != nil {
			return err
		}
		done += len(batch)
		r.report(batch, done)
	}
	waiting := slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool { return !s.hasPendingOwners || r.DryRun })
	return concurrently(ctx, len(waiting), func(ctx context.Context, i int) error {
		return waiting[i].outcome.fail(r.linkLate(ctx, waiting[i]))
	})
}

func (r *restorer) report(batch []*step, done int) {
	for _, s := range batch {
		if r.DryRun && s.level <= namespaceLevel && s.outcome.Action == Created ||
			r.DryRun && s.level == definitionLevel && s.outcome.Action == Updated {
			r.absent[s.outcome.Ref] = true
		}
		if r.Diff != nil && s.after != nil {
			r.Diff(*s.outcome, s.before, s.after)
		}
		s.before, s.after = nil, nil
	}
	if r.Progress != nil {
		r.Progress(Progress{Step: "restoring", Done: done, Total: len(r.steps)})
	}
}

func (r *restorer) linkLate(ctx context.Context, s *step) error {
	objects, err := r.locate(ctx, s.outcome.Ref, s.forms[0].version)
	if objects == nil {
		return err
	}
	waiting, err := r.link(ctx, objects, s.outcome.Name)
	for _, owner := range waiting {
		s.outcome.note("it waits for its owner %s, which is stashed or has failed", ownerRef(owner, ""))
	}
	return err
}
