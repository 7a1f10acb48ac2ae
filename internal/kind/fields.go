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

	"github.com/coracle/coracle/internal/kind/ownership"
)

// Family is what server-side apply needs to know of all the versions of a kind.
type Family struct {
	// Types returns the apply type of one version, or nil if there is no such version.
	Types func(version schema.GroupVersion) (*typed.ParseableType, error)
	// Convert returns an object in another version that Types knows. It gets
	// unstructured objects too, and must not modify any.
	Convert func(obj runtime.Object, to schema.GroupVersion) (runtime.Object, error)
}

// Ignored has the dotted fields that no manager comes to own through an endpoint, for each version in which that holds.
type Ignored map[schema.GroupVersion][]string

// Endpoints returns a function that makes the endpoints of a codec's version, with all that tracks their managedFields.
// They compile nothing until their first write, and then share it.
func (f Family) Endpoints(codec Codec) func(subresource string, ignored Ignored) *Endpoint {
	adapter := familyAdapter{Family: f, codec: codec, own: codec.New().GetObjectKind().GroupVersionKind()}
	version := adapter.own.GroupVersion()
	types := func() (*typed.ParseableType, error) { return f.Types(version) }
	compiled := sync.OnceValue(func() *ownership.Type {
		parseable, err := types()
		if err != nil {
			return nil // the field manager reports it
		}
		return ownership.Compile(parseable, codec.New())
	})
	return func(subresource string, ignored Ignored) *Endpoint {
		tracker := sync.OnceValue(func() *ownership.Tracker {
			if compiled() == nil {
				return nil
			}
			return compiled().Tracker(subresource, ignored[version], adapter.complete)
		})
		return &Endpoint{Codec: codec, Types: types, Fields: adapter.fieldManager(subresource, ignored), Shortcut: lazyTracker(tracker)}
	}
}

// lazyTracker implements Shortcut with the tracker that it returns, if any.
type lazyTracker func() *ownership.Tracker

func (l lazyTracker) Update(live, obj Object, manager string) bool {
	return l() != nil && l().Update(live, obj, manager)
}

func (l lazyTracker) Apply(live, wanted Object, manager string, force bool) (Object, bool) {
	if l() == nil {
		return nil, false
	}
	return l().Apply(live, wanted, manager, force)
}

// familyAdapter gives a Family the interfaces that the field manager takes.
type familyAdapter struct {
	Family
	codec Codec
	own   schema.GroupVersionKind
}

func (a familyAdapter) fieldManager(subresource string, ignored Ignored) func() (*managedfields.FieldManager, error) {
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
		newManager := managedfields.NewDefaultCRDFieldManager
		if _, builtin := a.codec.(Typed); builtin {
			newManager = managedfields.NewDefaultFieldManager
		}
		return newManager(a, a, a, a, a.own, a.own.GroupVersion(), subresource, fieldpath.NewExcludeFilterSetMap(sets))
	})
}

// complete does with a merged object what the field manager does.
func (a familyAdapter) complete(merged *unstructured.Unstructured) (ownership.Object, error) {
	var obj Object = merged
	if codec, builtin := a.codec.(Typed); builtin {
		var err error
		if obj, err = codec.ToTyped(merged); err != nil {
			return nil, err
		}
	}
	a.codec.Default(obj)
	return obj, nil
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

// Family returns the family of a struct that has no other version. It calls load once, at the first write.
func (t Typed) Family(load func() (*typed.ParseableType, error)) Family {
	types := sync.OnceValues(load)
	return Family{
		Types:   func(schema.GroupVersion) (*typed.ParseableType, error) { return types() },
		Convert: func(obj runtime.Object, _ schema.GroupVersion) (runtime.Object, error) { return t.ToTyped(obj) },
	}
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
