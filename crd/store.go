package crd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"path"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/toolkit/follow"
	"github.com/coracle/coracle/internal/toolkit/typeschema"
)

// Store reads and writes the objects of one kind as values of T. It is safe for concurrent use.
// The namespace is "" for a cluster-scoped kind. The server's errors come back as they are.
type Store[T any] struct {
	objects    dynamic.NamespaceableResourceInterface
	kind       schema.GroupVersionKind
	namespaced bool
	schema     *props
	manager    string
}

// NewStore returns the store for one version of an installed definition; "" stands for the storage version.
// T is a struct with a metav1.ObjectMeta named "metadata" in JSON. It may leave out any other field.
// The kind and the scope are those that the server has accepted.
// They come from discovery, so no right to read CRDs is needed.
func NewStore[T any](ctx context.Context, factory *Factory, definition *Definition, version string) (*Store[T], error) {
	if err := typeschema.CheckObject(reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	if factory == nil || definition == nil {
		return nil, errors.New("a store needs a factory and a definition")
	}
	defined := versionNamed(definition, version)
	if version == "" {
		defined = servedVersion(definition)
	}
	if defined == nil {
		return nil, fmt.Errorf("%s has no version %q", nameOf(definition), version)
	}
	resource := resourceOf(definition, defined.Name)
	listed, err := factory.discover(ctx, resource)
	if err != nil {
		return nil, err
	}
	if listed == nil {
		return nil, fmt.Errorf("the server does not serve %s in %s; install the definition first",
			nameOf(definition), defined.Name)
	}
	return &Store[T]{
		objects:    factory.dynamic.Resource(resource),
		kind:       resource.GroupVersion().WithKind(listed.Kind),
		namespaced: listed.Namespaced,
		schema:     schemaOf(definition, defined).DeepCopy(),
		manager:    factory.manager,
	}, nil
}

// Get returns one object.
func (s *Store[T]) Get(ctx context.Context, namespace, name string) (*T, error) {
	objects, err := s.in(namespace)
	if err != nil {
		return nil, err
	}
	return decode[T](objects.Get(ctx, name, metav1.GetOptions{}))
}

// List returns all the selected objects of a namespace, or of every one for "". A limit is the size of a page.
func (s *Store[T]) List(ctx context.Context, namespace string, options metav1.ListOptions) ([]T, error) {
	objects, err := s.across(namespace)
	if err != nil {
		return nil, err
	}
	var all []T
	for object, err := range follow.Each(ctx, objects, options) {
		value, err := decode[T](object, err)
		if err != nil {
			return nil, err
		}
		all = append(all, *value)
	}
	return all, nil
}

// Create stores a new object, and returns it as the server has it. A field that the schema would drop is an error.
func (s *Store[T]) Create(ctx context.Context, value *T) (*T, error) {
	objects, object, err := s.prepare(value)
	if err != nil {
		return nil, err
	}
	return decode[T](objects.Create(ctx, object, metav1.CreateOptions{
		FieldManager:    s.manager,
		FieldValidation: metav1.FieldValidationStrict,
	}))
}

// Apply creates or updates an object by server-side apply. It claims every field that the value has in JSON,
// so tag those omitempty or omitzero that may be left to others. The field manager defaults to the factory's.
func (s *Store[T]) Apply(ctx context.Context, value *T, options metav1.ApplyOptions) (*T, error) {
	objects, object, err := s.prepare(value)
	if err != nil {
		return nil, err
	}
	options.FieldManager = cmp.Or(options.FieldManager, s.manager)
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	// kube-apiserver reads the body as YAML, which allows some characters only as escapes.
	data = printable.JSON(data)
	return decode[T](objects.Patch(ctx, object.GetName(), types.ApplyPatchType, data, options.ToPatchOptions()))
}

// Update reads an object, lets change edit it, and writes it back if it differs. After a conflict it starts again,
// so change may run several times. Stored fields that T lacks are kept, in the items of lists too.
func (s *Store[T]) Update(ctx context.Context, namespace, name string, change func(*T) error) (*T, error) {
	return s.update(ctx, namespace, name, change)
}

// UpdateStatus is [Store.Update] for the status subresource.
func (s *Store[T]) UpdateStatus(ctx context.Context, namespace, name string, change func(*T) error) (*T, error) {
	return s.update(ctx, namespace, name, change, "status")
}

func (s *Store[T]) update(
	ctx context.Context, namespace, name string, change func(*T) error, subresource ...string,
) (*T, error) {
	objects, err := s.in(namespace)
	if err != nil {
		return nil, err
	}
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		stored, err := objects.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		next, err := s.edit(stored, change)
		if err != nil || reflect.DeepEqual(next, stored) {
			return decode[T](stored, err)
		}
		written, err := objects.Update(ctx, next, metav1.UpdateOptions{
			FieldManager:    s.manager,
			FieldValidation: metav1.FieldValidationStrict,
		}, subresource...)
		if apierrors.IsNotFound(err) && len(subresource) > 0 {
			if _, stillThere := objects.Get(ctx, name, metav1.GetOptions{}); stillThere == nil {
				return nil, fmt.Errorf("%s has no status subresource; use Update", s.kind.Kind)
			}
		}
		if !apierrors.IsConflict(err) {
			return decode[T](written, err)
		}
		if ended := sleep(ctx, wait.Jitter(pause, 1)); ended != nil {
			return nil, errors.Join(ended, err)
		}
	}
}

// edit returns the stored object with the caller's change.
func (s *Store[T]) edit(stored *unstructured.Unstructured, change func(*T) error) (*unstructured.Unstructured, error) {
	value, err := decode[T](stored, nil)
	if err != nil {
		return nil, err
	}
	before, err := s.encode(value)
	if err != nil {
		return nil, err
	}
	if err := change(value); err != nil {
		return nil, err
	}
	after, err := s.encode(value)
	if err != nil {
		return nil, err
	}
	if after.GetName() != stored.GetName() || after.GetNamespace() != stored.GetNamespace() {
		return nil, errors.New("an update cannot change an object's name or namespace")
	}
	// With either of these changed, every attempt would be a conflict.
	after.SetResourceVersion(stored.GetResourceVersion())
	after.SetUID(stored.GetUID())
	return &unstructured.Unstructured{Object: mergeFields(stored.Object, before.Object, after.Object, s.schema)}, nil
}

// Delete deletes one object. It does not wait for finalizers.
func (s *Store[T]) Delete(ctx context.Context, namespace, name string, options metav1.DeleteOptions) error {
	objects, err := s.in(namespace)
	if err != nil {
		return err
	}
	return objects.Delete(ctx, name, options)
}

// Event is a change to an object.
type Event[T any] struct {
	// Type is watch.Added, watch.Modified or watch.Deleted.
	Type watch.EventType
	// Object is as it was last seen, if it is deleted.
	Object *T
}

// Watch yields the objects of a namespace, or of every one for "", as added, and then their changes. Of the
// options it uses the selectors. It outlasts broken connections and restarts, and after a 410 it yields what it missed.
//
// The last thing that it yields is an error: the context's, or a refusal such as Forbidden. An object
// that does not fit T is an error too, but the watch goes on if the loop does.
func (s *Store[T]) Watch(ctx context.Context, namespace string, options metav1.ListOptions) iter.Seq2[Event[T], error] {
	return func(yield func(Event[T], error) bool) {
		objects, err := s.across(namespace)
		if err != nil {
			yield(Event[T]{}, err)
			return
		}
		for event, err := range follow.Changes(ctx, objects, options) {
			if event.Type == follow.Synced {
				continue
			}
			object, _ := event.Object.(*unstructured.Unstructured)
			value, err := decode[T](object, err)
			if !yield(Event[T]{Type: event.Type, Object: value}, err) {
				return
			}
		}
	}
}

func (s *Store[T]) in(namespace string) (dynamic.ResourceInterface, error) {
	if s.namespaced && namespace == "" {
		return nil, fmt.Errorf("%s is namespaced, but no namespace is given", s.kind.Kind)
	}
	return s.across(namespace)
}

func (s *Store[T]) across(namespace string) (dynamic.ResourceInterface, error) {
	if !s.namespaced && namespace != "" {
		return nil, fmt.Errorf("%s is cluster-scoped, but the namespace %q is given", s.kind.Kind, namespace)
	}
	return s.objects.Namespace(namespace), nil
}

// prepare returns a value without what a server sets, so that one that was read can be written.
func (s *Store[T]) prepare(value *T) (dynamic.ResourceInterface, *unstructured.Unstructured, error) {
	object, err := s.encode(value)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", name)
	}
	objects, err := s.in(object.GetNamespace())
	return objects, object, err
}

func (s *Store[T]) encode(value *T) (*unstructured.Unstructured, error) {
	if value == nil {
		return nil, errors.New("the object is nil")
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(data, &object.Object); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(s.kind)
	return object, nil
}

// decode takes the results of a request.
func decode[T any](object *unstructured.Unstructured, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	data, err := runtime.Encode(unstructured.UnstructuredJSONScheme, object)
	value := new(T)
	if err == nil {
		err = kjson.Unmarshal(data, value)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s %s: %w", object.GetKind(),
			path.Join(object.GetNamespace(), object.GetName()), err)
	}
	return value, nil
}
