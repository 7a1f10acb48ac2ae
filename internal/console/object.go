package console

import (
	"context"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/jsonyaml"
)

const maskedValue = "(masked)"

// object is one object, as its page shows it.
type object struct {
	Kind kind `json:"kind"`
	// Node has its identity, its health and its owners.
	Node       node        `json:"node"`
	Created    string      `json:"created"`
	Revision   string      `json:"revision"`
	Conditions []condition `json:"conditions"`
	// YAML lacks managedFields. What they say is in Fields, which has an entry for each line that begins a field.
	YAML     string    `json:"yaml"`
	Fields   []field   `json:"fields"`
	Managers []manager `json:"managers"`
	// Masked is set for a Secret whose values were not asked for.
	Masked bool `json:"masked,omitempty"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Since   string `json:"since"`
}

func (x *call) fetchObject(ctx context.Context, ref history.Ref) (kind, []byte, error) {
	k, err := x.findKind(ctx, ref.Resource)
	if err != nil {
		return kind{}, nil, err
	}
	data, err := fetch(ctx, k.collection(x.api.Get(), ref.Namespace).Name(ref.Name))
	return k, data, err
}

func (x *call) readObject(ctx context.Context) (*object, error) {
	k, data, err := x.fetchObject(ctx, x.ref())
	if err != nil {
		return nil, err
	}
	var content unstructured.Unstructured
	if err := utiljson.Unmarshal(data, &content.Object); err != nil {
		return nil, err
	}
	shown := &object{
		Kind:       k,
		Node:       nodeOf(k, &content),
		Created:    gjson.GetBytes(data, "metadata.creationTimestamp").Str,
		Revision:   content.GetResourceVersion(),
		Conditions: conditionsOf(data),
		Masked:     isSecret(k) && !x.flag("reveal"),
	}
	if shown.Masked {
		mask(&content)
	}
	var owned []fieldSet
	shown.Managers, owned = managersOf(content.GetManagedFields())
	if shown.YAML, err = yamlOf(&content); err != nil {
		return nil, err
	}
	shown.Fields, err = fieldsOf(shown.YAML, content.Object, owned)
	return shown, err
}

// yamlOf drops the object's managedFields, and returns the rest.
func yamlOf(content *unstructured.Unstructured) (string, error) {
	content.SetManagedFields(nil)
	text, err := jsonyaml.Marshal(content.Object)
	return string(text), err
}

func isSecret(k kind) bool {
	return k.address().GroupResource() == schema.GroupResource{Resource: "secrets"}
}

// mask hides a Secret's values, and the copy of them that kubectl apply keeps.
func mask(secret *unstructured.Unstructured) {
	data, _ := secret.Object["data"].(map[string]any)
	for key := range data {
		data[key] = maskedValue
	}
	if annotations := secret.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
		annotations[corev1.LastAppliedConfigAnnotation] = maskedValue
		secret.SetAnnotations(annotations)
	}
}

// conditionsOf takes any JSON, as a custom resource's conditions need not have the usual shape.
func conditionsOf(data []byte) []condition {
	conditions := []condition{}
	for _, given := range gjson.GetBytes(data, "status.conditions").Array() {
		conditions = append(conditions, condition{
			Type:    given.Get("type").String(),
			Status:  given.Get("status").String(),
			Reason:  given.Get("reason").String(),
			Message: given.Get("message").String(),
			Since:   given.Get("lastTransitionTime").String(),
		})
	}
	return conditions
}
