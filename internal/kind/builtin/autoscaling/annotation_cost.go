package autoscaling

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/bounds"
)

// costlyAnnotations refuses each annotation for fields of v2 that checkCost does.
func costlyAnnotations(annotations map[string]string) (errs field.ErrorList) {
	for _, key := range append(kubernetesAnnotations(), legacyAnnotation) {
		if err := checkCost(annotations[key]); err != nil {
			path := field.NewPath("metadata", "annotations").Key(key)
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
	}
	return errs
}

// checkCost holds the JSON in an annotation to the limits of a request, whose own measurement saw it only as text.
// It finds quantities by the ends of their names and not by a bounds.Shape, as the decoder ignores the case of names.
func checkCost(text string) error {
	if text == "" {
		return nil
	}
	if len(text) > metavalidation.TotalAnnotationSizeLimitB {
		return fmt.Errorf("may not be more than %d bytes", metavalidation.TotalAnnotationSizeLimitB)
	}
	quantity := bounds.ShapeOf(reflect.TypeFor[resource.Quantity]())
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var cost bounds.Cost
	var previous string
	// Malformed JSON ends the loop, and is never decoded.
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		current := fmt.Sprint(token)
		if strings.HasSuffix(previous, "value") || previous == "tolerance" {
			quoted, _ := json.Marshal(current) // a string always encodes
			cost.QuantityDigits += bounds.MeasureJSON(quoted, quantity).QuantityDigits
		}
		previous = strings.ToLower(current)
	}
	return cost.Check(bounds.DefaultObjectBytes, bounds.Cost{})
}
