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
	objects := &collection{ResourceInterface: r.Dynamic.Resource(address)}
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
	results, _ := install(ctx, wanted, crd.InstallOptions{CreateOnly: !r.Update}) // each result has its own error
	for i, result := range results {
		s := steps[i]
		if result.Err != nil {
			_ = s.outcome.fail(result.Err) // if the server is gone, the next object finds that out
			s.after = nil
			continue
		}
		if s.outcome.Action != Skipped {
			s.outcome.Action = Action(result.Action)
		}
		if result.Action == crd.Unchanged {
			s.after = nil
		}
		live, err := objects.find(ctx, result.Name)
		if live != nil {
			s.recordLive(live)
		} else if err := s.outcome.fail(err); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *restorer) wantedDefinition(ctx context.Context, s *step, objects *collection) (*crd.Definition, error) {
	stored, err := r.snapshot.load(s.forms[0])
	if err != nil {
		return nil, err
	}
	if s.outcome.Notes, err = oldcrd.Convert(stored); err != nil {
		return nil, objectError(err.Error())
	}
	wanted := portable(stored, false)
	r.mapping.apply(wanted)
	if err := r.relink(ctx, s, wanted); err != nil {
		return nil, err
	}
	live, err := objects.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	var before *unstructured.Unstructured
	// The factory meets any error again, and reports it.
	if err == nil {
		before = portable(live, false)
		if !r.Update && !equal(before.Object["spec"], wanted.Object["spec"]) {
			s.skip(existsAndDiffers)
		}
	}
	r.preview(s, before, wanted)
	definition := &crd.Definition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(wanted.Object, definition); err != nil {
		return nil, objectError(err.Error())
	}
	return definition, nil
}
