package crd

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/toolkit/schemacheck"
)

// harm returns the fields of an object that the later schema prunes, and the rules that only it finds broken.
// The earlier schema may be nil.
func harm(
	ctx context.Context, object *unstructured.Unstructured, before, after *schemacheck.Schema,
) (lost, invalid []string) {
	kept := runtime.DeepCopyJSON(object.Object)
	after.Prune(kept)
	lost = missing("", object.Object, kept)
	after.Default(kept)
	invalid = after.UpdateFaults(ctx, kept)
	if len(invalid) > 0 && before != nil {
		already := before.UpdateFaults(ctx, object.Object)
		invalid = slices.DeleteFunc(invalid, func(fault string) bool { return slices.Contains(already, fault) })
	}
	return lost, invalid
}

// missing returns the paths that pruning took out of a value.
func missing(path string, whole, pruned any) []string {
	var paths []string
	switch whole := whole.(type) {
	case map[string]any:
		left, _ := pruned.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(whole)) {
			inner := strings.TrimPrefix(path+"."+name, ".")
			if value, has := left[name]; has {
				paths = append(paths, missing(inner, whole[name], value)...)
			} else {
				paths = append(paths, inner)
			}
		}
	case []any:
		left, _ := pruned.([]any)
		for i := range left {
			paths = append(paths, missing(path+"["+strconv.Itoa(i)+"]", whole[i], left[i])...)
		}
	}
	return paths
}
