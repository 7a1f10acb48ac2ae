// Package define is what the built-in kinds share: a [Row] describes a kind, a [Checker] collects
// its validation errors, and a [Column] is a column of its Table.
package define

import (
	"context"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/lazy"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/storage/store"
)

// schemaGeneration must grow whenever a built-in kind gains a default, so that stored objects get it too.
const schemaGeneration = 2

// schemaOf differs between releases, so that an object which was stored under one is pruned when it is read under another.
func schemaOf(api release.API) int64 {
	if api.Since(release.Latest) {
		return schemaGeneration
	}
	return 1000*schemaGeneration + int64(api.Minor())
}

// Environment is what built-in kinds need from their server.
type Environment struct {
	// Claimants tells which objects hold unique values.
	Claimants func(ctx context.Context, claims ...string) (map[string]store.Key, error)
	// NamespaceLabels returns the labels of a namespace, or none if it does not exist. The caller must not change them.
	NamespaceLabels func(ctx context.Context, namespace string) (map[string]string, error)
	// API is the release that the server stands for.
	API release.API
	// ServiceRange holds the cluster IPs, and SecondaryServiceRange, if it is valid, those of the other family.
	ServiceRange, SecondaryServiceRange netip.Prefix
	// NodePortRange holds the node ports.
	NodePortRange utilnet.PortRange
	// EventLifetime is how long an Event is kept after its last write.
	EventLifetime time.Duration
	// Simulated is set if the server simulates a cluster, whose Pods have logs.
	Simulated bool
	// DisableFastPaths leaves to the libraries what the kinds otherwise do with faster code of their own.
	DisableFastPaths bool
}

// object is a pointer to the Go struct of a built-in kind.
type object[T any] interface {
	*T
	kind.Object
	OpenAPIModelName() string
}

// Names is the part of a row that discovery shows.
type Names struct {
	Version    schema.GroupVersion
	Resource   string
	ShortNames []string
	Categories []string
	Namespaced bool
	Warning    string
	// Verbs defaults to all of them.
	Verbs []string
	// Fields maps each selectable field to its paths in the JSON, if they differ from its name,
	// and after a space to its text when it is absent.
	Fields map[string]string
	// Status adds the status subresource, and keeps other writes off the status.
	Status bool
	// Scale adds the scale subresource, which Behavior.Scaling must describe.
	Scale bool
	// Subresources lists further subresources.
	Subresources []kind.Subresource
	// Actions are the subresources that are created, with their types.
	Actions map[string]kind.Typed
}

// Behavior is the rest of a row. Every part is optional. An old object is nil on create.
//
// A write calls Defaults, Prepare, Allocate, Validate and Finish, in that order. No function changes the old object,
// and those that validate do not change the new one either.
type Behavior[T any] struct {
	// ValidateName checks names. The default wants a DNS subdomain.
	ValidateName metavalidation.ValidateNameFunc
	// ValidatesMetadata is set if Validate covers the metadata too.
	ValidatesMetadata bool
	// PlainFinalizers lets any finalizer go without a domain. By default, only the standard ones may.
	PlainFinalizers bool
	// Defaults runs on each object that is decoded or saved, so it must be idempotent.
	Defaults func(obj *T)
	// Prepare sets the fields that the server owns, in a write to the object's own path.
	Prepare func(ctx context.Context, obj, old *T, by user.Info) error
	// Allocate follows Prepare, and picks or checks the values that Claims will return.
	Allocate func(ctx context.Context, obj, old *T, dryRun bool) error
	// Validate checks a write to the object's own path, or to its scale subresource.
	Validate func(ctx context.Context, check *Checker, obj, old *T)
	// Lenient reports whether an object has a fault that is tolerated only while [Checker.Outdated] is set.
	Lenient func(obj *T) bool
	// DeclaredSince, if set, is the first minor version in which the rules that the type declares hold.
	DeclaredSince int
	// Warnings returns what is doubtful about an object that Validate has accepted.
	Warnings func(obj, old *T) []string
	// Finish completes a valid object, in a write to any path.
	Finish func(ctx context.Context, obj, old *T) error
	// Generation makes metadata.generation count the changes to Spec, or to what SpecOf returns.
	Generation bool
	SpecOf     func(obj *T) any
	// GenerationCountsGated makes it count a change that is then dropped, because the field's feature gate is off.
	GenerationCountsGated bool
	// Ignores are the paths, besides the status, that the managedFields of a write to the object's own path leave out.
	Ignores []string

	// CreateKeepsStatus lets a create set the status.
	CreateKeepsStatus bool
	// SharesStatus lets any write to the object's own path set the status, and has managedFields leave nothing out.
	SharesStatus bool
	// PrepareStatus resets the fields, besides the spec, that a write to the status may not change.
	PrepareStatus func(obj, old *T)
	// ValidateStatus checks a write to the status.
	ValidateStatus func(ctx context.Context, check *Checker, obj, old *T)
	// StatusWarnings is Warnings for such a write.
	StatusWarnings func(obj, old *T) []string
	// StatusIgnores are the paths, besides the spec, that the managedFields of a write to the status leave out.
	StatusIgnores []string
	// Parts are the other subresources that write to the object, by name.
	Parts map[string]Part[T]

	// Detach takes large parts of atomic fields out of a new object while its managedFields are computed.
	// That is faster, and the result is the same.
	Detach func(obj *T) (attach func())

	// Claims returns the values that no other object may hold, such as a cluster IP.
	Claims func(obj *T) []string
	// Lifetime, if set, is how long an object is kept after its last write.
	Lifetime time.Duration
	Scaling  kind.Scaling
	// RowConditions returns the conditions of an object's row in a Table.
	RowConditions func(obj *T) []metav1.TableRowCondition
	// Columns defaults to the name and the age.
	Columns  []Column[T]
	Deletion kind.Deletion

	// CreateOnUpdate lets a PUT create an object.
	CreateOnUpdate bool
	// RequiresResourceVersion makes a PUT state the resourceVersion.
	RequiresResourceVersion bool
	// OtherVersion is another version of the same objects.
	OtherVersion *OtherVersion[T]
}

// Part is a subresource, other than status and scale, that updates a part of the object. Every field is optional.
type Part[T any] struct {
	// Prepare resets the fields that the subresource may not change.
	Prepare  func(obj, old *T)
	Validate func(ctx context.Context, check *Checker, obj, old *T)
	Warnings func(obj, old *T) []string
	// Ignores has the paths that its managedFields leave out, with spaces between them. The default is the status.
	Ignores string
	// IgnoresNothing makes its managedFields cover every field that the client sent, even one that Prepare resets.
	IgnoresNothing bool
	// KeepsGeneration leaves metadata.generation as it is, even if the spec changes.
	KeepsGeneration bool
}

// Row is a kind, ready to be bound to a server.
type Row func(env Environment) *kind.Kind

// Kind makes a row. Its behavior is put together only when the kind is first used.
func Kind[T any, P object[T]](n Names, describe func(Environment) Behavior[T]) Row {
	return func(env Environment) *kind.Kind {
		name := reflect.TypeFor[T]().Name()
		k := &kind.Kind{
			GroupVersionKind: n.Version.WithKind(name),
			ListKind:         name + "List",
			Resource:         n.Resource,
			Singular:         strings.ToLower(name),
			ShortNames:       n.ShortNames,
			Categories:       n.Categories,
			Namespaced:       n.Namespaced,
			Verbs:            n.Verbs,
			Subresources:     slices.Clone(n.Subresources),
			Fields:           selectable(n.Fields),
			Warning:          n.Warning,
			Schema:           schemaOf(env.API),
			ModelName:        P(new(T)).OpenAPIModelName(),
		}
		k.Withdrawn = !env.API.HasType(k.ModelName)
		if k.Verbs == nil {
			k.Verbs = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
		}
		if slices.Contains(k.Verbs, "watch") {
			k.Collection, k.StoredAs = store.Collection{Resource: k.GroupResource().String()}, k.GroupVersionKind
		}
		if n.Status && env.API.HasField(k.ModelName, "status") {
			k.Subresources = append(k.Subresources, WritableSubresource("status"))
		}
		if n.Scale {
			k.Subresources = append(k.Subresources, kind.ScaleSubresource())
		}
		for name, codec := range n.Actions {
			k.Subresources = append(k.Subresources, action(name, codec))
		}
		slices.SortFunc(k.Subresources, func(a, b kind.Subresource) int { return strings.Compare(a.Name, b.Name) })
		k.Rules = lazy.New(func() (*kind.Rules, error) {
			c := &compiler[T, P]{Names: n, kind: k, env: env}
			if describe != nil {
				c.Behavior = describe(env)
			}
			return c.rules(), nil
		})
		return k
	}
}

// StoredAs makes a row share the objects of its other version, which is the storage version.
func (r Row) StoredAs(resource string, as schema.GroupVersionKind) Row {
	return func(env Environment) *kind.Kind {
		k := r(env)
		k.Collection.Resource, k.StoredAs = resource, as
		return k
	}
}

// WritableSubresource describes a subresource that has the kind's own type, and can be read and updated.
func WritableSubresource(name string) kind.Subresource {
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

// CategoryAll is the category that kubectl get all shows.
func CategoryAll() []string { return []string{"all"} }

// CategoryExtensions is the category of the kinds that extend the API.
func CategoryExtensions() []string { return []string{"api-extensions"} }

// DeleteReturnsObject is the Deletion of a kind whose delete returns the object.
func DeleteReturnsObject() kind.Deletion { return kind.Deletion{ReturnsObject: true} }

// action describes a subresource that is created, and is of a type of its own.
func action(name string, codec kind.Typed) kind.Subresource {
	model, _ := codec.Make().(interface{ OpenAPIModelName() string })
	return kind.Subresource{Name: name, Verbs: []string{"create"}, Type: codec.Type, ModelName: model.OpenAPIModelName()}
}
