package shake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/discovery"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/shake/admin"
	"github.com/coracle/coracle/internal/shake/state"
)

// deletion is an object that a step has deleted.
type deletion struct {
	admin.Ref
	uid string
}

// act takes the current step. A webhook may be down, or judge by a cache that has yet to
// catch up, so a refused step is retried for a while, as a deployment tool would do.
func (t *trial) act(ctx context.Context) error {
	if t.step == 0 {
		return t.startOperator(ctx)
	}
	refusal := t.actOnce(ctx)
	if refusal == nil {
		return nil
	}
	if !t.hasFired() && !strings.Contains(refusal.Error(), "webhook") {
		return fmt.Errorf("the step %q: %w", t.scenario.steps[t.step].Name, refusal)
	}
	began := time.Now()
	err := t.await(ctx, func(time.Duration) (bool, error) {
		refusal = t.actOnce(ctx)
		return refusal == nil || time.Since(began) > t.patience, nil
	})
	switch {
	case err != nil || refusal == nil:
		return err
	case t.hasFired():
		return &problem{symptom: Refused, summary: "the step is refused: " + printable.Shorten(refusal.Error(), 400)}
	default:
		return fmt.Errorf("the step %q: %w", t.scenario.steps[t.step].Name, refusal)
	}
}

func (t *trial) hasFired() bool { return t.disturbance.hasFired() }

func (t *trial) actOnce(ctx context.Context) error {
	defer t.countOwnTime(time.Now())
	step := t.scenario.steps[t.step]
	switch {
	case step.Deletes:
		for _, document := range slices.Backward(step.Documents) {
			if err := t.delete(ctx, document); err != nil {
				return document.Refused(err)
			}
		}
		return nil
	case step.Path != "":
		return t.server.Apply(ctx, step.Path)
	default:
		return t.apply(ctx, step.Documents)
	}
}

func (t *trial) delete(ctx context.Context, document manifest.Document) error {
	kind, served := t.kindOf(document)
	if !served {
		return fmt.Errorf("there is no kind %s to delete", document.Object.GroupVersionKind().GroupKind())
	}
	target := deletion{Ref: admin.Ref{GroupVersionResource: kind.GroupVersionResource, Name: document.Object.GetName()}}
	if target.Name == "" {
		return errors.New("metadata.name: is missing")
	}
	if kind.Namespaced {
		target.Namespace = cmp.Or(document.Object.GetNamespace(), metav1.NamespaceDefault)
	}
	live, err := t.admin.Get(ctx, target.Ref)
	if err != nil {
		return err
	}
	if live == nil {
		return t.checkAbsent(target.Ref)
	}
	target.uid = gjson.GetBytes(live, "metadata.uid").Str
	t.deleted = append(t.deleted, target)
	markedAt, err := t.admin.Delete(ctx, target.Ref)
	if markedAt > 0 {
		record := t.current()
		record.lingered, record.markedAt = append(record.lingered, target.GroupResource().String()), markedAt
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// checkAbsent refuses, in the first run, to delete what was not there when the step began: its name is then misspelled.
func (t *trial) checkAbsent(ref admin.Ref) error {
	existed := slices.ContainsFunc(t.settled[ref.GroupResource().String()], func(obj state.Object) bool {
		return obj.Namespace == ref.Namespace && obj.Name == ref.Name
	})
	if t.base == nil && !existed {
		return errors.New("there is no such object to delete")
	}
	return nil
}

func (t *trial) kindOf(document manifest.Document) (discovery.Resource, bool) {
	return t.kinds.Find(document.Object.GroupVersionKind().GroupKind())
}

// resourcesOf returns the resources of the objects in the steps from first to last.
func (t *trial) resourcesOf(first, last int) (resources []string) {
	for _, step := range t.scenario.steps[first : last+1] {
		for _, document := range step.Documents {
			if kind, served := t.kindOf(document); served {
				resources = append(resources, kind.GroupResource().String())
			}
		}
	}
	slices.Sort(resources)
	return slices.Compact(resources)
}

// undeleted returns the objects that steps have deleted, and that are still there.
func (t *trial) undeleted(ctx context.Context) (stuck []state.Difference, _ error) {
	for _, target := range t.deleted {
		live, err := t.admin.Get(ctx, target.Ref)
		if err != nil {
			return nil, err
		}
		if gjson.GetBytes(live, "metadata.uid").Str != target.uid {
			continue
		}
		var finalizers []string
		for _, finalizer := range gjson.GetBytes(live, "metadata.finalizers").Array() {
			finalizers = append(finalizers, finalizer.Str)
		}
		name := strings.TrimPrefix(target.Namespace+"/"+target.Name, "/")
		stuck = append(stuck, state.Difference{
			Change: state.Stuck, Resource: target.GroupResource().String(),
			Object: name, Pattern: name, Got: strings.Join(finalizers, ", "),
		})
	}
	return stuck, nil
}

// checkDeleted returns the problem of a deletion that an undisturbed run never finishes.
func (t *trial) checkDeleted(ctx context.Context) error {
	stuck, err := t.undeleted(ctx)
	stuck = t.withoutIgnored(stuck)
	if err != nil || len(stuck) == 0 {
		return err
	}
	return &problem{symptom: Differs, differences: stuck}
}
