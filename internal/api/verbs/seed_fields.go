package verbs

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
)

// ServerManager owns the fields that the server itself writes, such as those of the first objects, as in a cluster.
const ServerManager = "kube-apiserver"

// fieldTree is a set of fields in the form of FieldsV1.
type fieldTree map[string]fieldTree

// ownSeed sets a seed's managedFields. The field manager would add a third to the allocations of a start.
// This knows only the shapes that the seeds have, and a test holds it to the field manager's result for each.
func ownSeed(obj kind.Object) error {
	data, err := kind.MarshalJSON(obj)
	if err != nil {
		return err
	}
	owned := seedFields(gjson.ParseBytes(data))
	for _, name := range []string{"f:apiVersion", "f:kind", "f:status"} {
		delete(owned, name)
	}
	delete(owned["f:metadata"], "f:name")
	delete(owned["f:metadata"], "f:namespace")
	// An empty object has these two already, so a create does not add them.
	for _, name := range []string{"f:metadata", "f:spec"} {
		delete(owned[name], ".")
		if len(owned[name]) == 0 {
			delete(owned, name)
		}
	}
	delete(owned, ".")
	fields := &metav1.FieldsV1{}
	if data, err = json.Marshal(owned); err != nil {
		return err
	}
	obj.SetManagedFields([]metav1.ManagedFieldsEntry{{
		Manager: ServerManager, Operation: metav1.ManagedFieldsOperationUpdate, Time: new(metav1.Now()),
		APIVersion: obj.GetObjectKind().GroupVersionKind().GroupVersion().String(), FieldsType: "FieldsV1", FieldsV1: fields,
	}})
	return fields.UnmarshalJSON(data)
}

// seedFields returns the fields of a JSON object. Every list is atomic but a Service's ports, and so is a roleRef.
func seedFields(object gjson.Result) fieldTree {
	tree := fieldTree{".": {}}
	for key, value := range object.ForEach {
		below := fieldTree{}
		switch {
		case value.Type == gjson.Null:
			continue
		case value.IsObject() && key.Str != "roleRef":
			below = seedFields(value)
		case key.Str == "ports":
			below["."] = fieldTree{}
			for _, port := range value.Array() {
				below[fmt.Sprintf(`k:{"port":%s,"protocol":%s}`, port.Get("port").Raw, port.Get("protocol").Raw)] = seedFields(port)
			}
		}
		tree["f:"+key.Str] = below
	}
	return tree
}
