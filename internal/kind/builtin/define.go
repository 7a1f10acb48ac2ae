// Package builtin is the table of the kinds that every server has. Each API
// group has its files; this one turns a row of the table into a kind.
package builtin

import (
	"context"
	"encoding/json"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/api/openapi"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/lazy"
	"github.com/coracle/coracle/internal/storage/store"
)

// schemaGeneration must grow whenever a built-in kind gains a default, so that stored objects get it too.
const schemaGeneration = 1

// Environment is what built-in kinds need from their server.
type Environment struct {
	// Claimants tells which objects hold unique values.
	Claimants func(ctx context.Context, claims ...string) (map[string]store.Key, error)
	// ServiceRange holds the cluster IPs.
	ServiceRange netip.Prefix
	// EventLifetime is how long an Event is kept after its last write.
	EventLifetime time.Duration
}

// object is a pointer to the Go struct of a built-in kind.
type object[T any] interface {
	*T
	kind.Object
	OpenAPIModelName() string
}

// names is the part of a row that discovery shows.
type names struct {
	version    schema.GroupVersion
	resource   string
	short      []string
	categories []string
	namespaced bool
	warning    string
	// verbs defaults to all of them.
	verbs []string
	// fields maps each selectable field to its paths in the JSON, if they differ from its name,
	// and after a space to its text when it is absent.
	fields map[string]string
	// status adds the status subresource, and keeps other writes off the status.
	status bool
	// scale adds the scale subresource, which behavior.scaling must describe.
	scale bool
	// extra lists further subresources.
	extra []kind.Subresource
	// actions are the subresources that are created, with their types.
	actions map[string]kind.Typed
}

// behavior is the rest of a row. Every part is optional. An old object is nil on create.
type behavior[T any] struct {
	// name checks names. The default wants a DNS subdomain.
	name metavalidation.ValidateNameFunc
	// ownMetadataCheck is set if validate covers the metadata too.
	ownMetadataCheck bool
	defaults         func(obj *T)
	prepare          func(ctx context.Context, obj, old *T, by user.Info) error
	validate         func(ctx context.Context, check *checker, obj, old *T)
	finish           func(ctx context.Context, obj, old *T) error
	// generation counts the changes to Spec, or to what specOf returns.
	generation bool
	specOf     func(obj *T) any
	// keepsNewStatus lets a create set the status.
	keepsNewStatus bool
	validateStatus func(ctx context.Context, check *checker, obj, old *T)
	// statusIgnores are the fields, besides the spec, that validateStatus restores.
	statusIgnores []string
	// parts are further subresources that write to the object. Each restores from old what it may not change.
	parts map[string]func(check *checker, obj, old *T)
	// partsIgnore is the top-level field that the parts leave alone. The default is the status.
	partsIgnore string

	// detach takes large parts of atomic fields out of a new object while its managedFields are worked out, which they do not change.
	detach func(obj *T) (attach func())

	claims   func(obj *T) []string
	lifetime time.Duration
	scaling  kind.Scaling
	columns  []column[T]
	deletion kind.Deletion

	createOnUpdate bool
	// needsVersion makes a PUT state the resourceVersion.
	needsVersion bool
	// twin is another version of the same objects.
	twin *twin[T]
}

// row is a kind, ready to be bound to a server.
type row func(env Environment) *kind.Kind

// define makes a row. Its behavior is put together only when the kind is first used.
func define[T any, P object[T]](n names, describe func(Environment) behavior[T]) row {
	return func(env Environment) *kind.Kind {
		name := reflect.TypeFor[T]().Name()
		k := &kind.Kind{
			GroupVersionKind: n.version.WithKind(name), ListKind: name + "List",
			Resource: n.resource, Singular: strings.ToLower(name), ShortNames: n.short, Categories: n.categories,
			Namespaced: n.namespaced, Verbs: n.verbs, Subresources: slices.Clone(n.extra), Fields: selectable(n.fields),
			Warning: n.warning, Schema: schemaGeneration, ModelName: P(new(T)).OpenAPIModelName(),
		}
		if k.Verbs == nil {
			k.Verbs = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
		}
		if slices.Contains(k.Verbs, "watch") {
			k.Collection, k.StoredAs = store.Collection{Resource: k.GroupResource().String()}, k.GroupVersionKind
		}
		if n.status {
			k.Subresources = append(k.Subresources, writable("status"))
		}
		if n.scale {
			k.Subresources = append(k.Subresources, kind.ScaleSubresource())
		}
		for name, codec := range n.actions {
			k.Subresources = append(k.Subresources, action(name, codec))
		}
		slices.SortFunc(k.Subresources, func(a, b kind.Subresource) int { return strings.Compare(a.Name, b.Name) })
		k.Rules = lazy.New(func() (*kind.Rules, error) {
			c := &compiler[T, P]{names: n, kind: k, env: env}
			if describe != nil {
				c.behavior = describe(env)
			}
			return c.rules(), nil
		})
		return k
	}
}

// storedAs makes a row keep its objects with those of its twin.
func (r row) storedAs(resource string, as schema.GroupVersionKind) row {
	return func(env Environment) *kind.Kind {
		k := r(env)
		k.Collection.Resource, k.StoredAs = resource, as
		return k
	}
}

func writable(name string) kind.Subresource {
	return kind.Subresource{Name: name, Verbs: []string{"get", "patch", "update"}}
}

func selectable(fields map[string]string) map[string]func([]byte) string {
	readers := make(map[string]func([]byte) string, len(fields))
	for name, source := range fields {
		path, absent, _ := strings.Cut(source, " ")
		if path == "" {
			path = name
		}
		readers[name] = func(object []byte) string {
			for _, alternative := range strings.Split(path, ",") {
				if value := gjson.GetBytes(object, alternative).String(); value != "" {
					return value
				}
			}
			return absent
		}
	}
	return readers
}

// twin is the other version of a kind that has two.
type twin[T any] struct {
	codec     kind.Typed
	modelName string
	to        func(obj *T) kind.Object
	from      func(obj kind.Object) *T
}

func twinOf[T, Other any, P object[Other]](version schema.GroupVersion, defaults func(*Other), to func(*T) *Other, from func(*Other) *T) *twin[T] {
	return &twin[T]{
		codec:     codecOf[Other, P](version.WithKind(reflect.TypeFor[Other]().Name()), defaults),
		modelName: P(new(Other)).OpenAPIModelName(),
		to:        func(obj *T) kind.Object { return P(to(obj)) },
		from:      func(obj kind.Object) *T { return from(as[Other](obj)) },
	}
}

func codecOf[T any, P object[T]](of schema.GroupVersionKind, defaults func(*T)) kind.Typed {
	codec := kind.NewTyped(of, func() kind.Object { return P(new(T)) })
	if defaults != nil {
		codec.Defaults = func(obj kind.Object) { defaults(as[T](obj)) }
	}
	return codec
}

// as returns an object as its struct, or nil for no object.
func as[T any](obj kind.Object) *T {
	typed, _ := any(obj).(*T)
	return typed
}

// compiler builds the rules of one row.
type compiler[T any, P object[T]] struct {
	names
	behavior[T]
	kind  *kind.Kind
	env   Environment
	codec kind.Typed
}

func (c *compiler[T, P]) rules() *kind.Rules {
	c.codec = codecOf[T, P](c.kind.GroupVersionKind, c.defaults)
	return &kind.Rules{
		Endpoints: c.endpoints(), Load: c.load, Save: c.save, Table: tableOf(c.columns),
		Convert:        func(_ context.Context, obj kind.Object) (kind.Object, error) { return c.convert(obj, c.version) },
		CreateOnUpdate: c.createOnUpdate, UnconditionalUpdate: !c.needsVersion, Deletion: c.deletion,
	}
}

func (c *compiler[T, P]) family() kind.Family {
	typesOf := func(model string) func() (*typed.ParseableType, error) {
		return sync.OnceValues(func() (*typed.ParseableType, error) { return openapi.BuiltinType(model) })
	}
	types := map[schema.GroupVersion]func() (*typed.ParseableType, error){c.version: typesOf(c.kind.ModelName)}
	if c.twin != nil {
		types[c.twin.codec.Type.GroupVersion()] = typesOf(c.twin.modelName)
	}
	return kind.Family{
		Convert: func(obj runtime.Object, to schema.GroupVersion) (runtime.Object, error) { return c.convert(obj, to) },
		Types: func(version schema.GroupVersion) (*typed.ParseableType, error) {
			if load := types[version]; load != nil {
				return load()
			}
			return nil, nil
		},
	}
}

func (c *compiler[T, P]) convert(obj runtime.Object, to schema.GroupVersion) (kind.Object, error) {
	source := c.codec
	if c.twin != nil && obj.GetObjectKind().GroupVersionKind() == c.twin.codec.Type {
		source = c.twin.codec
	}
	typed, err := source.ToTyped(obj)
	switch {
	case err != nil || source.Type.GroupVersion() == to:
		return typed, err
	case to == c.version:
		typed = P(c.twin.from(typed))
	default:
		typed = c.twin.to(as[T](typed))
	}
	typed.GetObjectKind().SetGroupVersionKind(to.WithKind(c.kind.Kind))
	return typed, nil
}

func (c *compiler[T, P]) load(_ context.Context, stored []byte) (kind.Object, error) {
	codec := c.codec
	if c.kind.StoredAs != codec.Type {
		codec = c.twin.codec
	}
	obj, _, err := codec.Decode(stored, false)
	if err != nil {
		return nil, err
	}
	return c.convert(obj, c.version)
}

func (c *compiler[T, P]) save(_ context.Context, obj kind.Object) (kind.Saved, error) {
	// Defaults go last too, for what admission and Prepare have added.
	c.codec.Default(obj)
	stored, err := c.convert(obj, c.kind.StoredAs.GroupVersion())
	if err != nil {
		return kind.Saved{}, err
	}
	saved := kind.Saved{Settled: c.kind.StoredAs == c.codec.Type, Lifetime: c.lifetime}
	if c.claims != nil {
		saved.Claims = c.claims(as[T](obj))
	}
	saved.JSON, err = json.Marshal(stored)
	return saved, err
}
