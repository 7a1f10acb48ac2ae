package console

import (
	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/printable"
)

const (
	protectAnnotation = "coracle.dev/protect"
	longestReason     = 256
)

// node is an object in the owner graph. It has none of the object's values.
type node struct {
	history.Ref
	UID    types.UID `json:"uid"`
	Kind   string    `json:"kind"`
	Owners []owner   `json:"owners,omitempty"`
	Health health    `json:"health,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Finalizers hold the object once its Health is terminating.
	Finalizers []string `json:"finalizers,omitempty"`
	Protected  bool     `json:"protected,omitempty"`
}

type owner struct {
	UID   types.UID `json:"uid"`
	Group string    `json:"group"`
	Kind  string    `json:"kind"`
	Name  string    `json:"name"`
	// Blocks is set if a foreground deletion of the owner waits for the object.
	Blocks bool `json:"blocks,omitempty"`
}

// health is empty for an object whose status says nothing of it.
type health string

const (
	ready       health = "ready"
	waiting     health = "waiting"
	failed      health = "failed"
	terminating health = "terminating"
)

func nodeOf(k kind, object *unstructured.Unstructured) node {
	n := node{
		Ref:        history.Ref{Resource: k.Resource, Namespace: object.GetNamespace(), Name: object.GetName()},
		UID:        object.GetUID(),
		Kind:       k.Kind,
		Finalizers: object.GetFinalizers(),
		Protected:  object.GetAnnotations()[protectAnnotation] == "true",
	}
	if k.Resource == "namespaces" {
		inSpec, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "finalizers")
		n.Finalizers = append(n.Finalizers, inSpec...)
	}
	for _, reference := range object.GetOwnerReferences() {
		group := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).Group
		n.Owners = append(n.Owners, owner{
			UID: reference.UID, Group: group, Kind: reference.Kind, Name: reference.Name,
			Blocks: reference.BlockOwnerDeletion != nil && *reference.BlockOwnerDeletion,
		})
	}
	n.Health, n.Reason = healthOf(object)
	n.Reason = printable.Shorten(n.Reason, longestReason)
	return n
}

// healthOf judges as kstatus does, which is what Helm and Flux wait for.
func healthOf(object *unstructured.Unstructured) (health, string) {
	if object.GetDeletionTimestamp() != nil {
		return terminating, ""
	}
	if _, hasStatus := object.Object["status"]; !hasStatus {
		return "", ""
	}
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return "", "its status cannot be read: " + err.Error()
	case result.Status == status.FailedStatus:
		return failed, result.Message
	case result.Status != status.CurrentStatus:
		return waiting, result.Message
	case status.GetLegacyConditionsFn(object) == nil && !hasReadyCondition(object):
		// kstatus takes an unknown kind for ready as long as nothing says otherwise.
		return "", ""
	}
	return ready, result.Message
}

func hasReadyCondition(object *unstructured.Unstructured) bool {
	parsed, err := status.GetObjectWithConditions(object.Object)
	if err != nil {
		return false
	}
	for _, given := range parsed.Status.Conditions {
		if given.Type == "Ready" {
			return true
		}
	}
	return false
}
