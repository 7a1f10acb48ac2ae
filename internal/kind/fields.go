package kind

import (
	"errors"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Family is what server-side apply needs to know of all the versions of a kind.
type Family struct {
	// Types returns the apply type of one version, or nil if there is no such version.
	Types func(version schema.GroupVersion) (*typed.ParseableType, error)
	// Convert returns an object in another version that Types knows. It gets
	// unstructured objects too, and must not modify any.
	Convert func(obj runtime.Object, to schema.GroupVersion) (runtime.Object, error)
}

// FieldManager returns an Endpoint's Fields. No manager comes to own the dotted
// fields in ignored through this endpoint; versions are those in which that holds.
func (f Family) FieldManager(
	codec Codec, subresource string, ignored map[schema.GroupVersion][]string,
) func() (*managedfields.FieldManager, error) {
	return sync.OnceValues(func() (*managedfields.FieldManager, error) {
		sets := map[fieldpath.APIVersion]*fieldpath.Set{}
		for version, names := range ignored {
			set := fieldpath.NewSet()
			for _, name := range names {
				var path fieldpath.Path
				for step := range strings.SplitSeq(name, ".") {
					path = append(path, fieldpath.PathElement{FieldName: &step})
				}
				set.Insert(path)
			}
			sets[fieldpath.APIVersion(version.String())] = set
		}
		own := codec.New().GetObjectKind().GroupVersionKind()
		adapter := familyAdapter{Family: f, codec: codec, own: own}
		newManager := managedfields.NewDefaultCRDFieldManager
		if _, builtin := codec.(Typed); builtin {
			newManager = managedfields.NewDefaultFieldManager
		}
		return newManager(adapter, adapter, adapter,
			adapter, own, own.GroupVersion(), subresource, fieldpath.NewExcludeFilterSetMap(sets))
	})
}

// familyAdapter gives a Family the interfaces that the field manager takes.
type familyAdapter struct {
	Family
	codec Codec
	own   schema.GroupVersionKind
}

func (a familyAdapter) types(of schema.GroupVersionKind) (*typed.ParseableType, error) {
	types, err := a.Types(of.GroupVersion())
	if err == nil && types == nil {
		// This error makes the field manager drop the entries of a removed version.
		err = runtime.NewNotRegisteredErrForKind("coracle", of)
	}
	return types, err
}

func (a familyAdapter) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	types, err := a.types(obj.GetObjectKind().GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		return types.FromUnstructured(loose.UnstructuredContent(), options...)
	}
	return types.FromStructured(obj, options...)
}

func (familyAdapter) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return managedfields.NewDeducedTypeConverter().TypedToObject(value) // which needs no type
}

func (a familyAdapter) ConvertToVersion(obj runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	version, single := target.(schema.GroupVersion)
	if !single {
		return nil, errors.New("conversion needs one version as its target")
	}
	if _, err := a.types(version.WithKind(a.own.Kind)); err != nil {
		return nil, err
	}
	return a.Family.Convert(obj, version)
}

func (familyAdapter) Convert(_, _, _ any) error {
	return errors.New("objects are converted only to versions")
}

func (familyAdapter) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}

func (a familyAdapter) Default(obj runtime.Object) {
	if object, ok := obj.(Object); ok {
		a.codec.Default(object)
	}
}

func (a familyAdapter) New(schema.GroupVersionKind) (runtime.Object, error) {
	return a.codec.New(), nil
}

// ToTyped returns obj as the codec's Go struct, which it may be already.
func (t Typed) ToTyped(obj runtime.Object) (Object, error) {
	content, loose := obj.(runtime.Unstructured)
	if !loose {
		if object, ok := obj.(Object); ok {
			return object, nil
		}
		return nil, errors.New("the object has no metadata")
	}
	object := t.New()
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(content.UnstructuredContent(), object)
}
