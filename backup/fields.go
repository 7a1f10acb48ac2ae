package backup

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file reads and edits the fields of unstructured objects.

// text returns the string at a path, or "" if there is none.
func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

// records returns the objects in a list, to read or to change.
func records(object *unstructured.Unstructured, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	list, _ := value.([]any)
	var found []map[string]any
	for _, element := range list {
		if record, isRecord := element.(map[string]any); isRecord {
			found = append(found, record)
		}
	}
	return found
}

// drop takes keys out of a map, and the map out of its parent if that empties it.
func drop(object *unstructured.Unstructured, path []string, keys ...string) {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	fields, _ := value.(map[string]any)
	before := len(fields)
	for _, key := range keys {
		delete(fields, key)
	}
	if before > 0 && len(fields) == 0 {
		unstructured.RemoveNestedField(object.Object, path...)
	}
}

// annotate removes the annotation if the value is empty.
func annotate(object metav1.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations[key] == value {
		return
	}
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	if value == "" {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
}

func addFinalizers(object *unstructured.Unstructured, finalizers []string) {
	for _, finalizer := range finalizers {
		if !slices.Contains(object.GetFinalizers(), finalizer) {
			object.SetFinalizers(append(object.GetFinalizers(), finalizer))
		}
	}
}
