package apps

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func controllerRevision(define.Environment) define.Behavior[appsv1.ControllerRevision] {
	return define.Behavior[appsv1.ControllerRevision]{
		Validate: validateControllerRevision,
		Columns: define.WithNameAndAge(
			define.TextColumn("Controller", func(r *appsv1.ControllerRevision) string {
				owner := metav1.GetControllerOf(r)
				if owner == nil {
					return define.None
				}
				of := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
				return strings.ToLower(of.String()) + "/" + owner.Name
			}),
			define.IntColumn("Revision", func(r *appsv1.ControllerRevision) int {
				return int(r.Revision)
			}).WithType("string"),
		),
	}
}

func validateControllerRevision(_ context.Context, check *define.Checker, r, old *appsv1.ControllerRevision) {
	define.NonNegative(check.At("revision"), &r.Revision)
	switch data := r.Data.Raw; {
	case old != nil:
		if !sameJSON(data, old.Data.Raw) {
			check.At("data").Invalid(field.OmitValueType{}, "field is immutable")
		}
	case data == nil:
		check.At("data").Required("data is mandatory")
	case !json.Valid(data):
		check.At("data").Invalid(field.OmitValueType{}, "must be JSON")
	case !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		check.At("data").Required("must be a JSON object")
	}
}

// sameJSON compares two documents by their values, because storing one changes its spacing and its escapes.
func sameJSON(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var values [2]any
	for i, data := range [][]byte{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if decoder.Decode(&values[i]) != nil {
			return false
		}
	}
	return define.Equal(values[0], values[1])
}
