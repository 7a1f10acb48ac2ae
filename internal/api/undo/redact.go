package undo

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/kind"
)

// viewer prepares the states of one object for showing.
type viewer struct {
	// masks, if not nil, numbers the values of a Secret. That shows when one changed, and gives nothing to guess it by.
	masks map[string]int
}

func newViewer(r Request) viewer {
	if r.Resource == "secrets" && !r.ShowSecrets {
		return viewer{masks: map[string]int{}}
	}
	return viewer{}
}

func (v viewer) show(stored []byte) (json.RawMessage, error) {
	if stored == nil {
		return nil, nil
	}
	var fields map[string]any
	if _, err := kind.UnmarshalJSON(stored, &fields, false); err != nil {
		return nil, err
	}
	unstructured.RemoveNestedField(fields, "metadata", "managedFields")
	if v.masks != nil {
		data, _ := fields["data"].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			v.mask(data, key)
		}
		// kubectl apply keeps a copy of the values here.
		found, _, _ := unstructured.NestedFieldNoCopy(fields, "metadata", "annotations")
		if annotations, _ := found.(map[string]any); annotations[corev1.LastAppliedConfigAnnotation] != nil {
			v.mask(annotations, corev1.LastAppliedConfigAnnotation)
		}
	}
	return json.Marshal(fields)
}

// showWanted shows what a step makes of an earlier state, given the current one.
func (v viewer) showWanted(i *item, earlier, current []byte) (json.RawMessage, error) {
	wanted, err := i.merge(earlier, current)
	if err != nil {
		return nil, err
	}
	return v.show(wanted)
}

func (v viewer) mask(values map[string]any, key string) {
	seen := fmt.Sprintf("%q %v", key, values[key])
	if v.masks[seen] == 0 {
		v.masks[seen] = len(v.masks) + 1
	}
	values[key] = fmt.Sprintf("(masked value %d)", v.masks[seen])
}
