package kind

import (
	"encoding/json"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// OwnersIn returns the owner references in an object's JSON.
func OwnersIn(object []byte) (owners []metav1.OwnerReference, err error) {
	if found := gjson.GetBytes(object, "metadata.ownerReferences"); found.IsArray() {
		err = json.Unmarshal([]byte(found.Raw), &owners)
	}
	return owners, err
}

// forValidation returns an object's metadata without the field sets and the times of its managedFields.
// Validation does not look at those, and in a custom object they are slow to convert.
func forValidation(obj Object) metav1.Object {
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		return briefMetadata{loose}
	}
	return obj
}

// Metadata returns what the library has to validate of the new object's metadata.
func (w Write) Metadata() metav1.Object {
	if w.ValidLabels {
		return unlabeled{forValidation(w.Object)}
	}
	return forValidation(w.Object)
}

type unlabeled struct{ metav1.Object }

func (unlabeled) GetLabels() map[string]string      { return nil }
func (unlabeled) GetAnnotations() map[string]string { return nil }

type briefMetadata struct{ *unstructured.Unstructured }

func (b briefMetadata) GetManagedFields() []metav1.ManagedFieldsEntry {
	found, _, _ := unstructured.NestedFieldNoCopy(b.Object, "metadata", "managedFields")
	listed, _ := found.([]any)
	entries := make([]metav1.ManagedFieldsEntry, len(listed))
	for i, entry := range listed {
		members, _ := entry.(map[string]any)
		text := func(name string) string {
			value, _ := members[name].(string)
			return value
		}
		entries[i] = metav1.ManagedFieldsEntry{
			Manager: text("manager"), Operation: metav1.ManagedFieldsOperationType(text("operation")),
			APIVersion: text("apiVersion"), FieldsType: text("fieldsType"), Subresource: text("subresource"),
		}
	}
	return entries
}
