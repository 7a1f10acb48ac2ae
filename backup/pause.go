package backup

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/coracle/coracle/registration"
)

// suspendedAnnotation holds a suspension, as JSON.
const suspendedAnnotation = "coracle.dev/suspended"

// suspension is what an object was before it was paused.
type suspension struct {
	// Version is the one that the paths are for.
	Version string     `json:"version"`
	Fields  []original `json:"fields"`
}

// original is a field as it was. One that was absent has no value, which null is not the same as.
type original struct {
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
	// Parent marks an object that was made to hold a field. It goes only if nothing else has been put in it.
	Parent bool `json:"parent,omitempty"`
}

func suspensionOf(annotations map[string]string) (s suspension, err error) {
	if data := annotations[suspendedAnnotation]; data != "" {
		if err := json.Unmarshal([]byte(data), &s); err != nil {
			return s, objectErrorf("the annotation %s cannot be read: %v", suspendedAnnotation, err)
		}
	}
	return s, nil
}

// pause sets the fields that the rules name. Of a field that is paused already, the first original stays.
func pause(object *unstructured.Unstructured, rules registration.Resource) error {
	before, err := suspensionOf(object.GetAnnotations())
	if err != nil || len(rules.Suspensions()) == 0 {
		return err
	}
	remember := func(path []string, parent bool) {
		field := original{Path: strings.Join(path, "."), Parent: parent}
		if value, found, _ := unstructured.NestedFieldNoCopy(object.Object, path...); found {
			field.Value, _ = json.Marshal(value) // it came from JSON
		}
		if !slices.ContainsFunc(before.Fields, func(other original) bool { return other.Path == field.Path }) {
			before.Fields = append(before.Fields, field)
		}
	}
	for _, option := range rules.Suspensions() {
		path, err := splitPath(option.Path)
		if err != nil {
			return err
		}
		value, err := pausedValue(option)
		if err != nil {
			return err
		}
		fields := object.Object
		for i, name := range path[:len(path)-1] {
			if fields[name] == nil {
				remember(path[:i+1], true)
				fields[name] = map[string]any{}
			}
			fields, _ = fields[name].(map[string]any)
			if fields == nil {
				return objectErrorf("the path %q leads through %s, which is not an object", option.Path, name)
			}
		}
		remember(path, false)
		fields[path[len(path)-1]] = value
	}
	if before.Version == "" {
		before.Version = object.GroupVersionKind().Version
	}
	data, err := json.Marshal(before)
	annotate(object, suspendedAnnotation, string(data))
	return err
}

// resume undoes pause. Whoever can edit the object can write its annotation, so that may name only suspendable fields.
// Otherwise it could, say, have an administrator's activation give a Role any rules.
func resume(object *unstructured.Unstructured, suspendable suspendablePaths) error {
	before, err := suspensionOf(object.GetAnnotations())
	if err != nil {
		return err
	}
	for _, field := range slices.Backward(before.Fields) {
		if !suspendable.allow(field) {
			return objectErrorf("the annotation %s names %q, which no rule for its kind suspends; "+
				"register that path if it is right, or else remove the annotation", suspendedAnnotation, field.Path)
		}
		path := strings.Split(field.Path, ".")
		if now, _, _ := unstructured.NestedMap(object.Object, path...); field.Parent && len(now) > 0 {
			continue
		}
		if field.Value == nil {
			unstructured.RemoveNestedField(object.Object, path...)
			continue
		}
		var value any
		if err = kjson.UnmarshalCaseSensitivePreserveInts(field.Value, &value); err == nil {
			err = unstructured.SetNestedField(object.Object, value, path...)
		}
		if err != nil {
			return objectErrorf("%s cannot be put back: %v", field.Path, err)
		}
	}
	annotate(object, suspendedAnnotation, "")
	return nil
}

func splitPath(path string) ([]string, error) {
	names := strings.Split(strings.TrimPrefix(strings.TrimSpace(path), "."), ".")
	if slices.Contains(names, "") || strings.ContainsAny(path, "[]{}*") {
		return nil, objectErrorf("the registration's path %q must be field names joined by dots", path)
	}
	return names, nil
}

func pausedValue(option registration.SuspendOptions) (any, error) {
	switch option.Type {
	case "int":
		return int64(0), nil
	case "string":
		return option.Value, nil
	case "bool":
		value, err := strconv.ParseBool(option.Value)
		if err != nil && option.Value != "" {
			return nil, objectErrorf("the registration's value %q for %s is neither true nor false",
				option.Value, option.Path)
		}
		return value || option.Value == "", nil
	}
	return nil, objectErrorf("the registration's type %q for %s is not int, bool or string", option.Type, option.Path)
}

// podsOf returns the names at the rules' podsPath, which holds a list of them or one.
func podsOf(object *unstructured.Unstructured, rules registration.Resource) ([]string, error) {
	if rules.PodsPath == "" || object.GetNamespace() == "" {
		return nil, nil
	}
	path, err := splitPath(rules.PodsPath)
	if err != nil {
		return nil, err
	}
	if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...); value == nil || value == "" {
		return nil, nil
	} else if name, isName := value.(string); isName {
		return []string{name}, nil
	}
	names, _, err := unstructured.NestedStringSlice(object.Object, path...)
	if err != nil {
		return nil, objectErrorf("the podsPath %s does not hold the names of Pods", rules.PodsPath)
	}
	return names, nil
}
