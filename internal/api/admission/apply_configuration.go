package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
)

// applied returns the object merged with a partial one, as by server-side apply, but with no owner for the new fields.
func (v converted) applied(ctx context.Context, partial map[string]any) (kind.Object, error) {
	endpoint, err := v.endpoint()
	if err != nil {
		return nil, err
	}
	// kube-apiserver finds no schema for a subresource whose type is of another group, such as Scale.
	if shown := v.as.TypeOf(v.review.Subresource); endpoint.Types == nil || shown.Group != v.as.Group {
		return nil, fmt.Errorf("failed to convert patch object to typed object: no corresponding type for %v", shown)
	}
	types, err := endpoint.Types()
	if err != nil {
		return nil, err
	}
	wanted, err := types.FromUnstructured(partial)
	if err != nil {
		return nil, fmt.Errorf("failed to convert patch object to typed object: %w", err)
	}
	// To set a part of an atomic value would silently drop the rest of it.
	if paths := atomicPaths(types.Schema, types.TypeRef, partial, ""); len(paths) > 0 {
		slices.Sort(paths)
		return nil, fmt.Errorf("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: %s",
			strings.Join(paths[:min(len(paths), bounds.MaxCauses)], ", "))
	}
	return v.rewritten(ctx, false, func(data []byte) ([]byte, error) {
		var fields map[string]any
		if _, err := kind.UnmarshalJSON(data, &fields, false); err != nil {
			return nil, err
		}
		live, err := types.FromUnstructured(fields, typed.AllowDuplicates)
		if err != nil {
			return nil, fmt.Errorf("failed to convert original object to typed object: %w", err)
		}
		merged, err := live.Merge(wanted)
		if err != nil {
			return nil, fmt.Errorf("failed to merge patch: %w", err)
		}
		return json.Marshal(merged.AsValue().Unstructured())
	})
}

// atomicPaths returns where a value has a list or an object that its schema declares, and that is replaced as a whole.
func atomicPaths(schema *smd.Schema, of smd.TypeRef, value any, path string) (paths []string) {
	atom, _ := schema.Resolve(of)
	if members, isMap := value.(map[string]any); isMap && atom.Map != nil {
		if atom.Map.ElementRelationship == smd.Atomic {
			paths = append(paths, path)
		}
		for name, member := range members {
			if field, declared := atom.FindField(name); declared {
				paths = append(paths, atomicPaths(schema, field.Type, member, path+"."+name)...)
			}
		}
	}
	if items, isList := value.([]any); isList && atom.List != nil {
		if atom.List.ElementRelationship == smd.Atomic {
			paths = append(paths, path)
		}
		for i, item := range items {
			paths = append(paths, atomicPaths(schema, atom.List.ElementType, item, fmt.Sprintf("%s[%d]", path, i))...)
		}
	}
	return paths
}
