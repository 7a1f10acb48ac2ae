// Package custom turns a stored CustomResourceDefinition into kinds. It reads
// only the names at once; schemas are compiled when a version is first used.
package custom

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/lazy"
	"github.com/coracle/coracle/internal/storage/store"
)

// Environment is what compiled kinds need from their server.
type Environment struct {
	// Convert asks a conversion webhook for an object in another version.
	Convert func(
		ctx context.Context, webhook *apiextensionsv1.WebhookConversion,
		obj *unstructured.Unstructured, apiVersion string,
	) (*unstructured.Unstructured, error)
	// MaxObjectBytes bounds what defaults add to an object. Zero stands for the default limit on an object's size.
	MaxObjectBytes int64
	// StrictApply makes the field manager fail where kube-apiserver's does: on a
	// field that another version's schema lacks, and on a version that has been removed.
	StrictApply bool
	// DisableFastPaths leaves to the libraries what the kinds otherwise do with faster code of their own.
	DisableFastPaths bool
}

// Definition is one revision of a CRD.
type Definition struct {
	Name     string
	Revision int64
	// Collection holds the CRD's objects.
	Collection store.Collection
	// Kinds are the versions that are served. There are none until the names are accepted.
	Kinds []*kind.Kind
	// Storage is the storage version, served or not, for the server's own use.
	// It is nil until the names are accepted.
	Storage *kind.Kind
	// Established kinds are shown in discovery.
	Established bool
	// Conflicted is true while another CRD holds one of the wanted names.
	Conflicted bool

	spec *spec
}

// spec is the part of a Definition that lasts until the CRD's generation moves.
type spec struct {
	env        Environment
	generation int64
	group      string
	names      apiextensionsv1.CustomResourceDefinitionNames
	namespaced bool
	webhook    *apiextensionsv1.WebhookConversion
	versions   []*version
	storage    *version
	retired    chan struct{}
	retire     func()
}

// version is one entry of spec.versions.
type version struct {
	apiextensionsv1.CustomResourceDefinitionVersion // without its schema
	spec                                            *spec
	// schemaJSON is a slice of the stored CRD.
	schemaJSON []byte
	schema     *lazy.Value[compiledSchema]
	rules      *lazy.Value[kind.Rules]
}

// Parse reads a stored CRD. If it differs from previous in metadata and status
// only, the two share whatever has been compiled.
func Parse(record *store.Record, previous *Definition, env Environment) (*Definition, error) {
	var status apiextensionsv1.CustomResourceDefinitionStatus
	if err := unmarshal(gjson.GetBytes(record.Value, "status"), &status); err != nil {
		return nil, fmt.Errorf("read the status of CRD %s: %w", record.Name, err)
	}
	holds := func(condition apiextensionsv1.CustomResourceDefinitionConditionType) bool {
		return slices.ContainsFunc(status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
			return c.Type == condition && c.Status == apiextensionsv1.ConditionTrue
		})
	}
	d := &Definition{
		Name:        record.Name,
		Revision:    record.Revision,
		Collection:  store.Collection{Resource: record.Name, Definition: record.UID},
		Established: holds(apiextensionsv1.Established),
		Conflicted:  !holds(apiextensionsv1.NamesAccepted),
	}
	// A search of the whole CRD for an annotation that it lacks would go on through its schemas.
	metadata := gjson.GetBytes(record.Value, "metadata")
	generation := metadata.Get("generation").Int()
	names := status.AcceptedNames
	if previous != nil && previous.Collection == d.Collection && previous.spec.generation == generation &&
		previous.spec.names.Kind == names.Kind && previous.spec.names.ListKind == names.ListKind {
		d.spec = previous.spec
	} else {
		d.spec = &spec{env: env, generation: generation, names: names, retired: make(chan struct{})}
		d.spec.retire = sync.OnceFunc(func() { close(d.spec.retired) })
		if err := d.spec.parse(record.Value); err != nil {
			return nil, fmt.Errorf("read the spec of CRD %s: %w", record.Name, err)
		}
	}
	if (d.Conflicted && !d.Established) || names.Plural == "" || names.Kind == "" || names.ListKind == "" {
		return d, nil
	}
	link := &kind.Definition{Key: record.Key, Terminating: record.Terminating, Retired: d.spec.retired}
	annotation := metadata.Get("annotations." + gjson.Escape(fieldpath.IndexAnnotation))
	link.Indexed, _ = fieldpath.ParseIndexed(annotation.Str) // the CRD's writer was warned of the problems
	for _, v := range d.spec.versions {
		k := v.kind(names, d.Collection, link)
		if v.Served {
			d.Kinds = append(d.Kinds, k)
		}
		if v.Storage {
			d.Storage = k
		}
	}
	return d, nil
}

func unmarshal(value gjson.Result, into any) error {
	if !value.Exists() {
		return nil
	}
	return json.Unmarshal([]byte(value.Raw), into)
}

// parse reads everything but the schemas, which are nearly all of a CRD's bytes.
func (s *spec) parse(crd []byte) error {
	body := gjson.GetBytes(crd, "spec")
	s.group = strings.Clone(body.Get("group").Str)
	s.namespaced = body.Get("scope").Str == string(apiextensionsv1.NamespaceScoped)
	var conversion apiextensionsv1.CustomResourceConversion
	if err := unmarshal(body.Get("conversion"), &conversion); err != nil {
		return err
	}
	if conversion.Strategy == apiextensionsv1.WebhookConverter {
		s.webhook = conversion.Webhook
	}
	var entries []gjson.Result
	body.Get("versions").ForEach(func(_, entry gjson.Result) bool {
		entries = append(entries, entry)
		return true
	})
	for _, entry := range entries {
		v := &version{spec: s}
		rest := entry.Raw
		if found := entry.Get("schema.openAPIV3Schema"); found.Exists() {
			v.schemaJSON = crd[found.Index : found.Index+len(found.Raw)]
			rest = rest[:found.Index-entry.Index] + "null" + rest[found.Index-entry.Index+len(found.Raw):]
		}
		if err := json.Unmarshal([]byte(rest), &v.CustomResourceDefinitionVersion); err != nil {
			return err
		}
		v.schema, v.rules = lazy.New(v.compileSchema), lazy.New(v.compileRules)
		s.versions = append(s.versions, v)
		if v.Storage {
			s.storage = v
		}
	}
	if s.storage == nil {
		return fmt.Errorf("none of its %d versions is the storage version", len(s.versions))
	}
	return nil
}

// Retire ends the watches of the definition's kinds, unless its successor, which may be nil, still serves them.
func (d *Definition) Retire(successor *Definition) {
	if successor == nil || successor.spec != d.spec {
		d.spec.retire()
	}
}

// Sweep drops what was compiled and has not been used since the last Sweep.
func (d *Definition) Sweep() {
	for _, v := range d.spec.versions {
		v.rules.Sweep()
		v.schema.Sweep()
	}
}

func (s *spec) version(name string) *version {
	for _, v := range s.versions {
		if v.Name == name {
			return v
		}
	}
	return nil
}

func (v *version) groupVersionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: v.spec.group, Version: v.Name, Kind: v.spec.names.Kind}
}

func (v *version) apiVersion() string { return v.spec.group + "/" + v.Name }

func (v *version) hasStatus() bool { return v.Subresources != nil && v.Subresources.Status != nil }

func (v *version) scale() *apiextensionsv1.CustomResourceSubresourceScale {
	if v.Subresources == nil {
		return nil
	}
	return v.Subresources.Scale
}

func (v *version) modelName() string {
	domain := strings.Split(v.spec.group, ".")
	slices.Reverse(domain)
	return strings.Join(append(domain, v.Name, v.spec.names.Kind), ".")
}

func (v *version) kind(
	names apiextensionsv1.CustomResourceDefinitionNames, collection store.Collection, link *kind.Definition,
) *kind.Kind {
	k := &kind.Kind{
		GroupVersionKind: v.groupVersionKind(), ListKind: names.ListKind,
		Resource: names.Plural, Singular: names.Singular, ShortNames: names.ShortNames, Categories: names.Categories,
		Namespaced: v.spec.namespaced, Warning: v.deprecation(),
		Verbs:      []string{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"},
		Fields:     map[string]func([]byte) string{},
		Collection: collection, StoredAs: v.spec.storage.groupVersionKind(), Schema: v.spec.generation, Definition: link,
		Rules: v.rules, Model: v.modelJSON, ModelName: v.modelName(),
	}
	if link.Terminating {
		k.Verbs = []string{"delete", "deletecollection", "get", "list", "watch"}
	}
	if v.hasStatus() {
		k.Subresources = append(k.Subresources, kind.Subresource{
			Name:  "status",
			Verbs: []string{"get", "patch", "update"},
		})
	}
	if v.scale() != nil {
		k.Subresources = append(k.Subresources, kind.ScaleSubresource())
	}
	for _, selectable := range v.SelectableFields {
		steps := splitPath(selectable.JSONPath)
		name := strings.Join(steps, ".")
		for i, step := range steps {
			steps[i] = gjson.Escape(step)
		}
		path := strings.Join(steps, ".")
		k.Fields[name] = func(object []byte) string { return gjson.GetBytes(object, path).String() }
	}
	return k
}

// splitPath returns the field names in a path such as .spec.replicas.
func splitPath(path string) []string { return strings.Split(strings.TrimPrefix(path, "."), ".") }

func (v *version) deprecation() string {
	switch {
	case !v.Deprecated:
		return ""
	case v.DeprecationWarning != nil:
		return *v.DeprecationWarning
	}
	warning := v.apiVersion() + " " + v.spec.names.Kind + " is deprecated"
	best := v
	for _, other := range v.spec.versions {
		if other.Served && !other.Deprecated && kubeversion.CompareKubeAwareVersionStrings(other.Name, best.Name) > 0 {
			best = other
		}
	}
	if best != v {
		warning += "; use " + best.apiVersion() + " " + v.spec.names.Kind
	}
	return warning
}

// NameConflict returns an error if a stored CRD has been refused its names.
func NameConflict(stored []byte) error {
	conflict := gjson.GetBytes(stored, `status.conditions.#(type=="NamesAccepted")`)
	if conflict.Get("status").Str == "False" {
		return fmt.Errorf("spec.names: %s by another CRD of the group", conflict.Get("message").Str)
	}
	return nil
}
