package backup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// missingFrom returns the paths at which a second JSON value lacks what the first has, or has something else.
func missingFrom(path string, first, second any) []string {
	fields, isMap := first.(map[string]any)
	otherFields, otherIsMap := second.(map[string]any)
	elements, isList := first.([]any)
	otherElements, otherIsList := second.([]any)
	var paths []string
	switch {
	// Most values are the same, and need no paths built for their parts.
	case reflect.DeepEqual(first, second):
	case isMap && otherIsMap:
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			paths = append(paths, missingFrom(strings.TrimPrefix(path+"."+name, "."), fields[name], otherFields[name])...)
		}
	case isList && otherIsList && len(elements) <= len(otherElements):
		for i := range elements {
			paths = append(paths, missingFrom(fmt.Sprintf("%s[%d]", path, i), elements[i], otherElements[i])...)
		}
	case !equal(first, second):
		paths = append(paths, path)
	}
	return paths
}

// differences returns the paths at which two JSON values differ.
func differences(path string, a, b any) []string {
	paths := slices.Concat(missingFrom(path, a, b), missingFrom(path, b, a))
	slices.Sort(paths)
	return slices.Compact(paths)
}

// listPaths names the first few. It shows no value, as an object may be a Secret.
func listPaths(paths []string) string {
	const most = 5
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}

// sameContent compares two objects without their metadata and their status.
func sameContent(a, b *unstructured.Unstructured) bool {
	content := func(object *unstructured.Unstructured) map[string]any {
		fields := maps.Clone(object.Object)
		delete(fields, "metadata")
		delete(fields, "status")
		return fields
	}
	return equal(content(a), content(b))
}

// equal compares JSON values, in which 1 and 1.0 are the same.
func equal(a, b any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return cmp.Or(firstErr, secondErr) == nil && bytes.Equal(first, second)
}
