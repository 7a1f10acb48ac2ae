package backup

import (
	"context"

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
	var steps []*step
	var wanted []*crd.Definition
	for _, s := range batch {
		definition, err := r.wantedDefinition(ctx, s, objects)
		if err == nil {
			steps, wanted = append(steps, s), append(wanted, definition)
		} else if err := s.outcome.fail(err); err != nil {
			return err
		}
	}
	install := r.Factory.Install
	if r.DryRun {
		install = r.Factory.Check
	}
	// Each result has its own error.
	results, _ := install(ctx, wanted, crd.InstallOptions{CreateOnly: !r.updates(batch[0])})
	return concurrently(ctx, len(results), func(ctx context.Context, i int) error {
		s := steps[i]
		if err := results[i].Err; err != nil {
			_ = s.outcome.fail(err) // if the server is gone, the next object finds that out
			s.after = nil
			return nil
		}
		return s.outcome.fail(r.finishDefinition(ctx, s, objects, results[i].Action, wanted[i]))
	})
}

func (r *restorer) finishDefinition(
	ctx context.Context, s *step, objects *collection, action crd.Action, wanted *crd.Definition,
) error {
	if s.outcome.Action != Skipped {
		s.outcome.Action = Action(action)
	}
	if action == crd.Unchanged {
		s.after = nil
	}
	s.created = s.created || action == crd.Created && !r.DryRun
	live, err := objects.find(ctx, wanted.Name)
	if live == nil {
		return err
	}
	s.recordLive(live)
	if s.outcome.Action == Skipped || !awaitsManagers(live) {
		return nil
	}
	_, err = objects.handBack(ctx, live, wanted.ManagedFields, fieldManager)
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

func (r *restorer) wantedDefinition(ctx context.Context, s *step, objects *collection) (*crd.Definition, error) {
	stored, notes, err := r.loadDefinition(s)
	if err != nil {
		return nil, err
	}
	s.outcome.Notes = notes
	wanted, err := r.portableFor(ctx, stored, false)
	if err != nil {
		return nil, err
	}
	r.mapping.apply(wanted)
	if err := r.relink(ctx, s, wanted); err != nil {
		return nil, err
	}
	live, err := objects.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	var before *unstructured.Unstructured
	// The factory meets any error again, and reports it.
	if err == nil {
		if err := adoptLinkedOwners(wanted, live); err != nil {
			return nil, err
		}
		before = portable(live, false)
		if !r.updates(s) && !s.created && !equal(before.Object["spec"], wanted.Object["spec"]) {
			s.skipDiffering(differences("spec", before.Object["spec"], wanted.Object["spec"]))
		}
	}
	r.preview(s, before, wanted)
	definition := &crd.Definition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(wanted.Object, definition); err != nil {
		return nil, objectError(err.Error())
	}
	return definition, nil
}
