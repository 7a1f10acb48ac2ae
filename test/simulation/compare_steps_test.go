package simulation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// scenarioStep is one thing that a user does. testdata/scenarios/README.md describes the fields.
type scenarioStep struct {
	Create  json.RawMessage `json:"create,omitempty"`
	Patch   string          `json:"patch,omitempty"`
	Delete  string          `json:"delete,omitempty"`
	Evict   string          `json:"evict,omitempty"`
	Rollout string          `json:"rollout,omitempty"`

	Having      string                     `json:"having,omitempty"`
	All         bool                       `json:"all,omitempty"`
	With        json.RawMessage            `json:"with,omitempty"`
	Subresource string                     `json:"subresource,omitempty"`
	Cascade     metav1.DeletionPropagation `json:"cascade,omitempty"`
	MayFail     bool                       `json:"mayFail,omitempty"`

	Until   []string `json:"until,omitempty"`
	UntilNo []string `json:"untilNo,omitempty"`
}

var errNoTarget = errors.New("no object matches")

// take takes a step on both sides, and describes any difference in how it went.
func (both sides) take(t *testing.T, step scenarioStep) (problem string) {
	// Controllers order revisions by creation time, in whole seconds, and then by names, which differ between the sides.
	for _, s := range []*side{both.ours, both.theirs} {
		<-time.After(time.Until(s.state.newestRevision.Add(time.Second)))
	}
	theirs, ours := both.theirs.take(step), both.ours.take(step)
	switch {
	case (ours == nil) != (theirs == nil) || apierrors.ReasonForError(ours) != apierrors.ReasonForError(theirs):
		return fmt.Sprintf("the simulation answered %v, and kube-apiserver %v", ours, theirs)
	case theirs != nil && (!step.MayFail || apierrors.IsInvalid(theirs) || apierrors.IsBadRequest(theirs)):
		t.Fatalf("%s failed on both sides: %v", describeSteps(t, []scenarioStep{step}), theirs)
	}
	return ""
}

func (s *side) take(step scenarioStep) error {
	defer s.touch()
	if step.Create != nil {
		return s.create(step.Create)
	}
	if step.Rollout != "" {
		_, err := s.try("kubectl", append([]string{"rollout", "-n", s.namespace}, strings.Fields(step.Rollout)...)...)
		return err
	}
	pattern := cmp.Or(step.Patch, step.Delete, step.Evict)
	if pattern == "" {
		return nil
	}
	err := errNoTarget
	for _, object := range s.state.objects {
		if !must(path.Match(pattern, object.target))(s.t) || !strings.Contains(object.text, step.Having) {
			continue
		}
		err = s.change(step, object)
		if err != nil || !step.All {
			break
		}
	}
	return err
}

func (s *side) create(manifest []byte) error {
	object := &unstructured.Unstructured{}
	check(s.t, object.UnmarshalJSON(manifest))
	kind := strings.ToLower(object.GetKind())
	var selector []string
	switch kind {
	case "node":
		s.createNode(object.GetName(), object.GetLabels()["group"])
		return nil
	case "pod":
		selector = []string{"spec"}
	case "cronjob":
		selector = []string{"spec", "jobTemplate", "spec", "template", "spec"}
	case "deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job":
		selector = []string{"spec", "template", "spec"}
	}
	if selector != nil {
		check(s.t, unstructured.SetNestedField(object.Object, s.namespace, append(selector, "nodeSelector", poolLabel)...))
	}
	_, err := s.resource(kind).Create(s.t.Context(), object, metav1.CreateOptions{FieldValidation: "Strict"})
	return err
}

func (s *side) change(step scenarioStep, object settledObject) error {
	ctx := s.t.Context()
	switch {
	case step.Evict != "":
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: object.name}}
		return s.PolicyV1().Evictions(s.namespace).Evict(ctx, eviction)
	case step.Delete != "":
		cascade := cmp.Or(step.Cascade, metav1.DeletePropagationBackground)
		return s.resource(object.kind).Delete(ctx, object.name, metav1.DeleteOptions{PropagationPolicy: &cascade})
	}
	options := metav1.PatchOptions{FieldValidation: "Strict"}
	subresources := strings.Fields(step.Subresource)
	_, err := s.resource(object.kind).Patch(ctx, object.name, types.MergePatchType, step.With, options, subresources...)
	return err
}
