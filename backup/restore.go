package backup

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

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
	// Only chooses a part of the snapshot, by the namespaces that its objects had. The zero value chooses all, also in
	// the system's namespaces. The namespaces, CRDs, registrations and cluster-scoped objects that the chosen ones
	// need are created if they are missing.
	Only Selection
	// Update makes the objects that exist equal to the snapshot's. By default they are skipped, and
	// [Outcome.Differs] is set, unless the target made them by itself in answer to the restore.
	// A CRD is updated only if that is safe for its objects.
	Update bool
	// Suspend creates the objects paused, as [Suspend] leaves them.
	Suspend bool
	// DryRun writes nothing. The server checks each object whose namespace and kind it has.
	DryRun bool
	// WebhookTimeout is how long objects are tried again, with none getting through, while a webhook does not
	// answer. The default is [DefaultWebhookTimeout]. With a negative one they fail at once.
	WebhookTimeout time.Duration
	// Diff gets each object that a dry run would write, as JSON. Before is nil for a new one. Calls do not overlap.
	Diff func(outcome Outcome, before, after []byte)
	// Progress gets the number of objects done. Calls do not overlap.
	Progress func(Progress)
}

// Restore writes a snapshot to a server: CRDs and namespaces, then accounts, configuration and claims, then custom
// objects, and then workloads. Each field keeps the managers that it had.
// It returns an outcome for each object that it came to, and an error if any failed. Run again, it finishes the rest.
//
// A dependent whose owner is not in the snapshot is linked to the object of that kind and name on the server.
// If there is none, it loses the reference, for which the collector would delete it.
func Restore(ctx context.Context, config *rest.Config, snapshot *Snapshot, options RestoreOptions) ([]Outcome, error) {
	r, err := newRestorer(ctx, config, snapshot, options)
	if err != nil {
		return nil, err
	}
	err = r.run(ctx)
	outcomes := r.outcomes()
	return outcomes, cmp.Or(err, failures(outcomes))
}

func newRestorer(ctx context.Context, config *rest.Config, snapshot *Snapshot, options RestoreOptions) (*restorer, error) {
	if snapshot == nil {
		return nil, errors.New("the snapshot is nil")
	}
	options.WebhookTimeout = cmp.Or(options.WebhookTimeout, DefaultWebhookTimeout)
	r := &restorer{
		RestoreOptions: options, snapshot: snapshot, mapping: options.Namespaces,
		definitions: map[schema.GroupKind]*crd.Definition{}, rules: map[schema.GroupVersionKind]registration.Resource{},
		absent: map[Ref]bool{}, stoppedPods: map[Ref]bool{}, aggregated: map[string]bool{},
	}
	_, err := options.Only.check()
	if err == nil {
		r.target, err = newTarget(config)
	}
	if err != nil {
		return nil, err
	}
	if options.DryRun {
		r.dryRun = []string{metav1.DryRunAll}
	}
	if err := r.mapping.check(snapshot, options.Only.Namespaces); err != nil {
		return nil, err
	}
	if err := r.readRules(ctx); err != nil {
		return nil, err
	}
	steps, err := r.choose(ctx)
	if err != nil {
		return nil, err
	}
	return r, r.plan(steps)
}

// outcomes returns those of the steps that the restore came to.
func (r *restorer) outcomes() []Outcome {
	outcomes := make([]Outcome, 0, len(r.steps))
	for _, s := range r.steps {
		if s.outcome.Action != "" {
			outcomes = append(outcomes, *s.outcome)
		}
	}
	return outcomes
}

// updates tells whether the options ask for a step's object to be updated.
func (r *restorer) updates(s *step) bool { return r.Update && !s.implied }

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
	// namespaces has the steps of the namespaces by their former names, and chosenPorts those of Services by node port.
	namespaces  map[string]*step
	chosenPorts map[int64]*step
	// aggregated has the API groups that the snapshot's APIServices provide.
	aggregated map[string]bool
	// unchosenClaims are those of the snapshot that the selection leaves out.
	unchosenClaims []Ref
	missing        missingSteps
	// done counts the steps that will not be tried again.
	done int
	// withoutConversion takes the conversion webhooks out of the CRDs, so that a throwaway server calls none.
	withoutConversion bool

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
