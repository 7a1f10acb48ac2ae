package backup

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/manifest/oldcrd"
)

// restoreDefinitions goes through the factory, which checks each update and waits until the kinds are served.
func (r *restorer) restoreDefinitions(ctx context.Context, batch []*step) error {
	defer r.rediscover()
	address, err := r.Definitions(ctx)
	if err != nil {
		return err
	}
	objects := &collection{ResourceInterface: r.Dynamic.Resource(address), dryRun: r.dryRun}
	byWriter := map[string][]definitionWrite{}
	for _, s := range batch {
		write, err := r.planDefinition(ctx, s, objects)
		if err == nil {
			byWriter[write.manager] = append(byWriter[write.manager], write)
		} else if err := s.outcome.fail(err); err != nil {
			return err
		}
	}
	writers := slices.Collect(maps.Keys(byWriter))
	return concurrently(ctx, len(writers), func(ctx context.Context, i int) error {
		return r.installDefinitions(ctx, objects, byWriter[writers[i]])
	})
}

// definitionWrite is a CRD to install, and the field manager to do that as.
type definitionWrite struct {
	*step
	wanted  *crd.Definition
	manager string
}

// installDefinitions takes writes that have the same manager, and that are all implied or all chosen.
func (r *restorer) installDefinitions(ctx context.Context, objects *collection, writes []definitionWrite) error {
	factory, err := r.FactoryAs(writes[0].manager)
	if err != nil {
		return err
	}
	install := factory.Install
	if r.DryRun {
		install = factory.Check
	}
	wanted := make([]*crd.Definition, len(writes))
	for i, write := range writes {
		wanted[i] = write.wanted
	}
	// Each result has its own error.
	results, _ := install(ctx, wanted, crd.InstallOptions{CreateOnly: !r.updates(writes[0].step)})
	return concurrently(ctx, len(results), func(ctx context.Context, i int) error {
		write := writes[i]
		if err := results[i].Err; err != nil {
			_ = write.outcome.fail(err) // if the server is gone, the next object finds that out
			write.after = nil
			return nil
		}
		return write.outcome.fail(r.finishDefinition(ctx, objects, write, results[i].Action))
	})
}

func (r *restorer) finishDefinition(
	ctx context.Context, objects *collection, write definitionWrite, action crd.Action,
) error {
	s := write.step
	if s.outcome.Action != Skipped {
		s.outcome.Action = Action(action)
	}
	if action == crd.Unchanged {
		s.after = nil
	}
	s.created = s.created || action == crd.Created && !r.DryRun
	live, err := objects.find(ctx, s.Name)
	if live == nil {
		return err
	}
	s.recordLive(live)
	if s.outcome.Action == Skipped || action == crd.Unchanged && !awaitsManagers(live) {
		return nil
	}
	_, err = objects.handBack(ctx, live, write.wanted.ManagedFields, write.manager)
	return s.outcome.tolerate(err)
}

// loadDefinition returns a saved CRD as v1, with notes on the repairs that this took.
func (r *restorer) loadDefinition(s *step) (stored *unstructured.Unstructured, notes []string, err error) {
	if stored, err = r.snapshot.load(s.forms[0]); err != nil {
		return nil, nil, err
	}
	if notes, err = oldcrd.Convert(stored); err != nil {
		return nil, nil, objectError(err.Error())
	}
	if r.withoutConversion && text(stored, "spec", "conversion", "strategy") == "Webhook" {
		unstructured.RemoveNestedField(stored.Object, "spec", "conversion")
		notes = append(notes, "its conversion webhook was not checked")
	}
	return stored, notes, nil
}

func (r *restorer) planDefinition(ctx context.Context, s *step, objects *collection) (definitionWrite, error) {
	write := definitionWrite{step: s, wanted: &crd.Definition{}, manager: fieldManager}
	stored, notes, err := r.loadDefinition(s)
	if err != nil {
		return write, err
	}
	s.outcome.Notes = notes
	wanted, err := r.portableFor(ctx, stored, false)
	if err != nil {
		return write, err
	}
	r.mapping.apply(wanted)
	if err := r.relink(ctx, s, wanted); err != nil {
		return write, err
	}
	live, err := objects.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		write.manager = creator(wanted)
	}
	var before *unstructured.Unstructured
	// The factory meets any error again, and reports it.
	if err == nil {
		if err := adoptLinkedOwners(wanted, live); err != nil {
			return write, err
		}
		before = portable(live, false)
		if !r.updates(s) && !s.created && !equal(before.Object["spec"], wanted.Object["spec"]) {
			s.skipDiffering(differences("spec", before.Object["spec"], wanted.Object["spec"]))
		}
	}
	r.preview(s, before, wanted)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(wanted.Object, write.wanted); err != nil {
		return write, objectError(err.Error())
	}
	return write, nil
}
