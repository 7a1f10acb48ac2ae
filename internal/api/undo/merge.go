package undo

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/kind"
)

// merge returns an earlier state with those parts of the current one that an item keeps. All three are JSON.
func (i *item) merge(earlier, current []byte) ([]byte, error) {
	// A status has a meaning only in its own version.
	keepStatus := i.keepStatus && gjson.GetBytes(earlier, "apiVersion").Str == gjson.GetBytes(current, "apiVersion").Str
	if current == nil || (!keepStatus && !i.keepFinalizers) {
		return earlier, nil
	}
	var wanted, today map[string]any
	if _, err := kind.UnmarshalJSON(earlier, &wanted, false); err != nil {
		return nil, err
	}
	if _, err := kind.UnmarshalJSON(current, &today, false); err != nil {
		return nil, err
	}
	if i.keepFinalizers {
		if err := copyField(wanted, today, "metadata", "finalizers"); err != nil {
			return nil, err
		}
	}
	if keepStatus {
		if err := copyStatus(wanted, today); err != nil {
			return nil, err
		}
	}
	return json.Marshal(wanted)
}

func copyField(to, from map[string]any, path ...string) error {
	value, found, err := unstructured.NestedFieldNoCopy(from, path...)
	if err != nil || !found {
		unstructured.RemoveNestedField(to, path...)
		return err
	}
	return unstructured.SetNestedField(to, value, path...)
}

// copyStatus copies the status, and the entries of managedFields that own it.
func copyStatus(to, from map[string]any) error {
	ownsStatus := func(entry any) bool {
		fields, _ := entry.(map[string]any)
		return fields["subresource"] == "status"
	}
	// An object that has no such list has no managers.
	managers, _, _ := unstructured.NestedSlice(to, "metadata", "managedFields")
	today, _, _ := unstructured.NestedSlice(from, "metadata", "managedFields")
	managers = slices.Concat(
		slices.DeleteFunc(managers, ownsStatus),
		slices.DeleteFunc(today, func(entry any) bool { return !ownsStatus(entry) }),
	)
	unstructured.RemoveNestedField(to, "metadata", "managedFields")
	if len(managers) > 0 {
		if err := unstructured.SetNestedSlice(to, managers, "metadata", "managedFields"); err != nil {
			return err
		}
	}
	return copyField(to, from, "status")
}
