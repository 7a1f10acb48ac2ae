// Package kind describes what differs between the kinds that a server serves.
// A Kind is only names, and costs nothing; its Rules are built on first use.
package kind

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/lazy"
	"github.com/coracle/coracle/internal/storage/store"
)

// Object is an API object: a Go struct for a built-in kind, unstructured for a custom one.
type Object interface {
	runtime.Object
	metav1.Object
}

// The resources that the verbs themselves depend on.
const (
	Namespaces  = "namespaces"
	Definitions = "customresourcedefinitions.apiextensions.k8s.io"
)

// Ephemeral reports whether a resource changes so often, and means so little afterwards, that it keeps no history.
func Ephemeral(resource string) bool {
	return resource == "events" || resource == "leases.coordination.k8s.io"
}

// Kind is one served version of one resource. It never changes.
type Kind struct {
	schema.GroupVersionKind
	ListKind               string
	Resource, Singular     string
	ShortNames, Categories []string
	Namespaced             bool
	Verbs                  []string
	Subresources           []Subresource
	// Fields read what field selectors can name, beyond name and namespace, from an object's JSON.
	Fields map[string]func(object []byte) string
	// Warning, if set, goes with every answer.
	Warning string
	// Withdrawn is set for a built-in kind that this server does not serve. The store may have objects of it all the same.
	Withdrawn bool

	// Collection holds the objects. It is empty for a kind that is never stored.
	Collection store.Collection
	// StoredAs is the kind in which objects are stored.
	StoredAs schema.GroupVersionKind
	// Schema is the generation of the kind's schema. See store.Attributes.
	Schema int64
	// Definition is nil for a built-in kind.
	Definition *Definition

	Rules *lazy.Value[Rules]
	// Model returns a custom kind's OpenAPI schema as JSON, for v3 or v2.
	Model func(v2 bool) ([]byte, error)
	// ModelName names the kind's schema in OpenAPI.
	ModelName string
}

// Subresource is a path below an object.
type Subresource struct {
	Name  string
	Verbs []string
	// Type is set, with its ModelName, if the subresource is not of the kind's own type.
	Type      schema.GroupVersionKind
	ModelName string
}

// Definition ties a custom kind to its CRD.
type Definition struct {
	Key         store.Key
	Terminating bool
	// Retired is closed once the CRD is gone, or its spec has changed.
	Retired <-chan struct{}
	// Indexed are the fields that the CRD asks to have indexed.
	Indexed []fieldpath.Path
}

// APIVersion returns the group and version, as objects state them.
func (k *Kind) APIVersion() string { return k.GroupVersion().String() }

// GroupResource returns the name by which errors refer to the kind.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}

// GroupVersionResource returns the kind's place in URLs.
func (k *Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

// Stored reports whether the kind's objects are persisted. Those of a review, such as TokenReview, are not.
func (k *Kind) Stored() bool { return k.Collection.Resource != "" }

// Key returns where an object is stored.
func (k *Kind) Key(namespace, name string) store.Key {
	return store.Key{Collection: k.Collection, Namespace: namespace, Name: name}
}

// Subresource finds a subresource by name.
func (k *Kind) Subresource(name string) (Subresource, bool) {
	i := slices.IndexFunc(k.Subresources, func(s Subresource) bool { return s.Name == name })
	if i < 0 {
		return Subresource{}, false
	}
	return k.Subresources[i], true
}

// TypeOf returns the type that the kind, or one of its subresources, takes and gives.
func (k *Kind) TypeOf(subresource string) schema.GroupVersionKind {
	if sub, _ := k.Subresource(subresource); !sub.Type.Empty() {
		return sub.Type
	}
	return k.GroupVersionKind
}

// BuiltinKey returns where an object of a built-in resource is stored.
func BuiltinKey(resource, namespace, name string) store.Key {
	return store.Key{Collection: store.Collection{Resource: resource}, Namespace: namespace, Name: name}
}

// CopyStatus gives an object the status of another of its type, which they then share.
func CopyStatus(to, from Object) {
	loose, isLoose := to.(*unstructured.Unstructured)
	if !isLoose {
		reflect.ValueOf(to).Elem().FieldByName("Status").Set(reflect.ValueOf(from).Elem().FieldByName("Status"))
		return
	}
	delete(loose.Object, "status")
	if status, has := from.(*unstructured.Unstructured).Object["status"]; has {
		loose.Object["status"] = status
	}
}

// Copy returns a deep copy of an object.
func Copy(obj Object) Object {
	return obj.DeepCopyObject().(Object)
}
