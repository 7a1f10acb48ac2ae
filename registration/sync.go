package registration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/toolkit/follow"
	"github.com/coracle/coracle/internal/toolkit/managers"
)

// Action is what became of a registration.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
	Removed   Action = "removed"
	Failed    Action = "failed"
)

// Outcome is what [Controller.Sync] did for one kind.
type Outcome struct {
	// Name is the registration's.
	Name   string `json:"name"`
	Group  string `json:"group"`
	Kind   string `json:"kind"`
	Action Action `json:"action"`
	Error  string `json:"error,omitempty"`
}

const fieldManager = "coracle-register"

// syncer is the state that is kept between passes.
type syncer struct {
	*Controller
	installed bool
	outlines  map[revision]*crd.Definition
}

// sync retries on a conflict. It keeps the outcomes of the changes that it had made by then.
func (s *syncer) sync(ctx context.Context) ([]Outcome, error) {
	const attempts = 20
	var changes []Outcome
	for attempt := 1; ; attempt++ {
		p := &pass{syncer: s}
		err := p.run(ctx)
		outcomes := slices.DeleteFunc(p.outcomes, func(o Outcome) bool {
			return o.Action == Unchanged && slices.ContainsFunc(changes, func(change Outcome) bool {
				return change.Name == o.Name
			})
		})
		outcomes = slices.Concat(changes, outcomes)
		if !p.raced || attempt == attempts {
			return outcomes, err
		}
		changes = slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Action == Unchanged || o.Action == Failed })
	}
}

// pass is one reconciliation of all registrations.
type pass struct {
	*syncer
	taken    map[string]*ApplicationRegistration
	outcomes []Outcome
	errs     []error
	raced    bool
}

func (p *pass) run(ctx context.Context) error {
	registrations, definitions, err := p.read(ctx)
	if err != nil {
		return err
	}
	var order []schema.GroupKind
	wanted := map[schema.GroupKind]record{}
	for _, definition := range definitions {
		// A CRD that asks for another's kind has none.
		r := record{Group: definition.Spec.Group, Kind: definition.Status.AcceptedNames.Kind}
		if r.Kind == "" && !apihelpers.IsCRDConditionFalse(definition, apiextensionsv1.NamesAccepted) {
			r.Kind = definition.Spec.Names.Kind
		}
		if _, known := wanted[r.groupKind()]; known || r.Kind == "" || slices.Contains(p.skip, r.Group) {
			continue
		}
		for _, version := range definition.Spec.Versions {
			r.Resources = append(r.Resources, defaultRules(r.groupKind().WithVersion(version.Name), definition))
		}
		wanted[r.groupKind()], order = r, append(order, r.groupKind())
	}
	p.taken = map[string]*ApplicationRegistration{}
	for _, registration := range registrations {
		p.taken[registration.Name] = registration
		if last, made := registration.record(); made {
			next := record{Group: last.Group, Kind: last.Kind, Resources: wanted[last.groupKind()].Resources}
			delete(wanted, last.groupKind())
			action, err := p.update(ctx, registration, last, next)
			p.note(registration.Name, next, action, err)
		}
	}
	for _, kind := range order {
		if r, missing := wanted[kind]; missing && !p.raced {
			name, action, err := p.create(ctx, r)
			p.note(name, r, action, err)
		}
	}
	return errors.Join(p.errs...)
}

// read lists the registrations before the CRDs, so that it never sees one whose CRD is too new to be listed.
func (p *pass) read(ctx context.Context) ([]*ApplicationRegistration, []*crd.Definition, error) {
	resource, err := p.server.Definitions(ctx)
	if err != nil {
		return nil, nil, err
	}
	registrations, err := p.list(ctx)
	if absent := apierrors.IsNotFound(err); absent || err == nil && !p.installed {
		// Whoever may not write CRDs can use the one that is there.
		if err := p.install(ctx, resource); err != nil && (absent || !apierrors.IsForbidden(err)) {
			return nil, nil, fmt.Errorf("install the kind %s: %w", Kind, err)
		}
		p.installed = true
		registrations, err = p.list(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	definitions, err := p.definitions(ctx, resource)
	return registrations, definitions, err
}

func (p *pass) list(ctx context.Context) ([]*ApplicationRegistration, error) {
	var all []*ApplicationRegistration
	for object, err := range follow.Each(ctx, p.server.Dynamic.Resource(address()), metav1.ListOptions{}) {
		registration := &ApplicationRegistration{}
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, registration)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, registration)
	}
	return all, nil
}

func (p *pass) note(name string, r record, action Action, err error) {
	outcome := Outcome{Name: name, Group: r.Group, Kind: r.Kind, Action: action}
	if err != nil {
		outcome.Action, outcome.Error = Failed, err.Error()
		p.errs = append(p.errs, fmt.Errorf("%s: %w", r.groupKind(), err))
		p.raced = p.raced || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	p.outcomes = append(p.outcomes, outcome)
}

func (p *pass) update(ctx context.Context, registration *ApplicationRegistration, last, next record) (Action, error) {
	objects := p.server.Dynamic.Resource(address())
	entries := last.advance(registration.Resources, next)
	switch {
	case len(entries)+len(next.Resources) == 0 && registration.DeletionTimestamp == nil:
		unedited := &metav1.Preconditions{UID: &registration.UID, ResourceVersion: &registration.ResourceVersion}
		err := objects.Delete(ctx, registration.Name, metav1.DeleteOptions{Preconditions: unedited})
		if err == nil && len(registration.Finalizers) == 0 {
			delete(p.taken, registration.Name)
		}
		return Removed, err
	case last.String() == next.String(), registration.DeletionTimestamp != nil:
		return Unchanged, nil
	}
	registration.Resources = entries
	object, err := withRecord(registration, next)
	if err == nil {
		object, err = objects.Update(ctx, object, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	if err != nil {
		return Updated, err
	}
	// A user who applies the registration must not meet a conflict with the controller.
	owners := managers.GiveBack(registration.ManagedFields, object.GetManagedFields(), fieldManager)
	if owners != nil {
		following, cancel := managers.FollowUp(ctx)
		defer cancel()
		object.SetManagedFields(owners)
		_, err = objects.Update(following, object, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	return Updated, err
}

func (p *pass) create(ctx context.Context, r record) (name string, action Action, err error) {
	names := r.names()
	namesKind := func(name string) bool { return p.taken[name] != nil && p.taken[name].names(r.groupKind()) }
	if i := slices.IndexFunc(names, namesKind); i >= 0 {
		return names[i], Unchanged, nil
	}
	i := slices.IndexFunc(names, func(name string) bool { return p.taken[name] == nil })
	if i < 0 {
		return names[0], Failed, fmt.Errorf(
			"the names %s are taken by registrations of other kinds; add this kind to one of them",
			strings.Join(names, " and "))
	}
	registration := &ApplicationRegistration{
		TypeMeta:   metav1.TypeMeta{APIVersion: Group + "/" + Version, Kind: Kind},
		ObjectMeta: metav1.ObjectMeta{Name: names[i]},
		Resources:  r.Resources,
	}
	p.taken[registration.Name] = registration
	object, err := withRecord(registration, r)
	if err == nil {
		_, err = p.server.Dynamic.Resource(address()).Create(ctx, object, metav1.CreateOptions{
			FieldManager: fieldManager,
		})
	}
	return registration.Name, Created, err
}

func withRecord(registration *ApplicationRegistration, r record) (*unstructured.Unstructured, error) {
	metav1.SetMetaDataAnnotation(&registration.ObjectMeta, recordAnnotation, r.String())
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(registration)
	return &unstructured.Unstructured{Object: fields}, err
}

func isEstablished(definition *crd.Definition) bool {
	return apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established)
}
