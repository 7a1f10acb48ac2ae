package manifest

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// dropServerFields removes what the output of kubectl get has, and no other server would take.
func (d *Document) dropServerFields() {
	fields := d.Object.Object
	d.UID = d.Object.GetUID()
	created, _, _ := unstructured.NestedString(fields, "metadata", "creationTimestamp")
	d.Exported = d.UID != "" || d.Object.GetResourceVersion() != "" || created != ""
	for _, name := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "selfLink", "managedFields",
	} {
		unstructured.RemoveNestedField(fields, "metadata", name)
	}
	// A Job that was written with such a selector keeps it, since a cluster would refuse that Job.
	if d.Exported && d.Is("batch", "Job") {
		dropGeneratedSelector(fields)
	}
}

// dropGeneratedSelector removes the labels that hold the UID that a Job had.
func dropGeneratedSelector(job map[string]any) {
	if manual, _, _ := unstructured.NestedBool(job, "spec", "manualSelector"); manual {
		return
	}
	for _, label := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
		unstructured.RemoveNestedField(job, "metadata", "labels", label)
		unstructured.RemoveNestedField(job, "spec", "template", "metadata", "labels", label)
		unstructured.RemoveNestedField(job, "spec", "selector", "matchLabels", label)
	}
	selector, _, _ := unstructured.NestedMap(job, "spec", "selector")
	if labels, has := selector["matchLabels"].(map[string]any); has && len(labels) == 0 && len(selector) == 1 {
		unstructured.RemoveNestedField(job, "spec", "selector")
	}
}
