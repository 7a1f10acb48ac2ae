package custom

import (
	"context"
	"fmt"
	"maps"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/openapi"
)

func (v *version) compileRules() (*kind.Rules, error) {
	codec, err := v.codec()
	if err != nil {
		return nil, err
	}
	newEndpoint, own := v.spec.family().Endpoints(codec), v.groupVersionKind().GroupVersion()
	ignored := kind.Ignored{}
	if v.hasStatus() {
		ignored[own] = []string{"status"}
	}
	main := newEndpoint("", ignored)
	main.Prepare, main.Validate = v.prepare, v.validate
	rules := &kind.Rules{
		Endpoints:   map[string]*kind.Endpoint{"": main},
		Load:        v.load,
		LoadSettled: codec.Unmarshal,
		Marshal:     codec.Marshal,
		Save:        v.spec.save,
		Table:       v.table(),
	}
	rules.Convert = func(ctx context.Context, obj kind.Object) (kind.Object, error) {
		return v.convertAndPrune(ctx, &unstructured.Unstructured{Object: content(obj)})
	}
	if v.hasStatus() {
		status := newEndpoint("status", kind.Ignored{own: {"metadata", "spec"}})
		status.Prepare, status.Validate = prepareStatus, v.validateStatus
		rules.Endpoints["status"] = status
	}
	if v.scale() != nil {
		rules.Endpoints["scale"] = v.scaling().Endpoint(main, openapi.BuiltinType)
	}
	return rules, nil
}

func (s *spec) family() kind.Family {
	return kind.Family{
		Types: func(wanted schema.GroupVersion) (*typed.ParseableType, error) {
			v := s.version(wanted.Version)
			removed := v == nil || wanted.Group != s.group
			if removed && s.env.StrictApply {
				return nil, fmt.Errorf("request to convert CR to an invalid group/version: %s", wanted)
			}
			if removed {
				return nil, nil
			}
			compiled, err := v.schema.Get()
			if err != nil {
				return nil, err
			}
			return compiled.applyTypes()
		},
		Convert: func(obj runtime.Object, to schema.GroupVersion) (runtime.Object, error) {
			if obj.GetObjectKind().GroupVersionKind().GroupVersion() == to {
				return obj, nil
			}
			// The field manager passes no context. A webhook call has its own time limit.
			convert := s.version(to.Version).convertAndPrune
			if s.env.StrictApply {
				convert = s.version(to.Version).convert
			}
			return convert(context.Background(), &unstructured.Unstructured{Object: content(obj.DeepCopyObject())})
		},
	}
}

func (v *version) prepare(_ context.Context, write kind.Write) error {
	fields, old := content(write.Object), content(write.Old)
	if v.hasStatus() {
		copyStatus(fields, old)
	}
	if write.Old == nil {
		write.Object.SetGeneration(1)
		return nil
	}
	withoutMetadata := func(fields map[string]any) map[string]any {
		rest := maps.Clone(fields)
		delete(rest, "metadata")
		return rest
	}
	if !sameJSON(withoutMetadata(fields), withoutMetadata(old)) {
		write.Object.SetGeneration(write.Old.GetGeneration() + 1)
	}
	return nil
}

// sameJSON is equality.Semantic.DeepEqual for decoded JSON, without reflection.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		other, isMap := b.(map[string]any)
		return isMap && maps.EqualFunc(a, other, sameJSON)
	case []any:
		other, isList := b.([]any)
		return isList && slices.EqualFunc(a, other, sameJSON)
	}
	return a == b
}

// prepareStatus keeps nothing of a write but its status, and its managedFields.
func prepareStatus(_ context.Context, write kind.Write) error {
	fields, kept := content(write.Object), runtime.DeepCopyJSON(content(write.Old))
	copyStatus(kept, fields)
	metadataOf(kept)["managedFields"] = metadataOf(fields)["managedFields"]
	if metadataOf(fields)["managedFields"] == nil {
		delete(metadataOf(kept), "managedFields")
	}
	clear(fields)
	maps.Copy(fields, kept)
	return nil
}

func metadataOf(fields map[string]any) map[string]any {
	metadata, _ := fields["metadata"].(map[string]any)
	return metadata
}

func copyStatus(to, from map[string]any) {
	delete(to, "status")
	if status, has := from["status"]; has {
		to["status"] = runtime.DeepCopyJSONValue(status)
	}
}

func (v *version) scaling() kind.Scaling {
	paths := v.scale()
	scaling := kind.Scaling{
		Path: paths.SpecReplicasPath, Paths: managedfields.ResourcePathMappings{},
		Read: func(obj kind.Object, scale *autoscalingv1.Scale) (bool, error) {
			wanted, found, err := unstructured.NestedInt64(content(obj), splitPath(paths.SpecReplicasPath)...)
			if err != nil {
				return false, err
			}
			actual, _, err := unstructured.NestedInt64(content(obj), splitPath(paths.StatusReplicasPath)...)
			if err == nil && paths.LabelSelectorPath != nil {
				scale.Status.Selector, _, err = unstructured.NestedString(content(obj),
					splitPath(*paths.LabelSelectorPath)...)
			}
			scale.Spec.Replicas, scale.Status.Replicas = int32(wanted), int32(actual)
			return found, err
		},
		Write: func(obj kind.Object, replicas int32) error {
			return unstructured.SetNestedField(content(obj), int64(replicas), splitPath(paths.SpecReplicasPath)...)
		},
	}
	for _, other := range v.spec.versions {
		var path fieldpath.Path
		if scale := other.scale(); scale != nil {
			for _, name := range splitPath(scale.SpecReplicasPath) {
				path = append(path, fieldpath.PathElement{FieldName: &name})
			}
		}
		scaling.Paths[other.apiVersion()] = path
	}
	return scaling
}
