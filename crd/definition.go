package crd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/manifest/oldcrd"
	"github.com/coracle/coracle/internal/toolkit/typeschema"
)

// Definition is a CRD. It is the Kubernetes type itself, so whatever this package does not set can be set directly.
type Definition = apiextensionsv1.CustomResourceDefinition

// Kind names a custom kind.
type Kind struct {
	// Group is a domain, such as "example.com".
	Group string
	// Name is the kind, such as "CronTab". The default is the name of the stored version's Go type.
	Name string
	// Plural and Singular default to Name in lower case, by the regular rules of English.
	Plural, Singular string
	// ShortNames and Categories are further names for kubectl.
	ShortNames, Categories []string
	// ClusterScoped objects have no namespace.
	ClusterScoped bool
}

// Version is one version of a kind.
type Version struct {
	// Name is such as "v1".
	Name string
	// Type is the Go struct that gives the schema. Without one, the version takes and keeps any field.
	Type reflect.Type
	// Storage marks the version in which objects are stored. The default is the first.
	Storage bool
	// Unserved versions can hold stored objects, but cannot be requested.
	Unserved bool
	// DeprecationWarning, if set, is what each request for this version is told.
	DeprecationWarning string
	// Columns follow those from the type's tags. They are for what a tag cannot point at, such as one condition.
	Columns []apiextensionsv1.CustomResourceColumnDefinition
}

// VersionOf returns the version with the schema of the struct T.
func VersionOf[T any](name string) Version {
	return Version{Name: name, Type: reflect.TypeFor[T]()}
}

// FromTypes returns the definition of a kind. The package's documentation lists the struct tags.
func FromTypes(kind Kind, versions ...Version) (*Definition, error) {
	if len(versions) == 0 {
		return nil, errors.New("a definition needs a version")
	}
	stored := max(0, slices.IndexFunc(versions, func(v Version) bool { return v.Storage }))
	definition := &Definition{}
	for i, version := range versions {
		built, err := version.build()
		switch {
		case err != nil:
			return nil, fmt.Errorf("version %q: %w", version.Name, err)
		case version.Storage && i != stored:
			return nil, fmt.Errorf("only one version can be stored, not both %s and %s",
				versions[stored].Name, version.Name)
		case versionNamed(definition, version.Name) != nil:
			return nil, fmt.Errorf("version %q is given twice", version.Name)
		}
		built.Storage = i == stored
		definition.Spec.Versions = append(definition.Spec.Versions, built)
	}
	if kind.Name == "" && versions[stored].Type != nil {
		kind.Name = versions[stored].Type.Name()
	}
	if err := kind.name(definition); err != nil {
		return nil, err
	}
	return definition, nil
}

// FromNames returns a definition without a schema: its objects keep whatever fields they are given.
// The first version is stored. With none, there is "v1".
func FromNames(kind Kind, versions ...string) (*Definition, error) {
	if len(versions) == 0 {
		versions = []string{"v1"}
	}
	all := make([]Version, len(versions))
	for i, name := range versions {
		all[i].Name = name
	}
	return FromTypes(kind, all...)
}

func (v Version) build() (built apiextensionsv1.CustomResourceDefinitionVersion, err error) {
	if len(validation.IsDNS1035Label(v.Name)) > 0 {
		return built, errors.New("the name must be like v1 or v2beta1")
	}
	built.Schema = oldcrd.Schemaless()
	if v.Type != nil {
		if built, err = typeschema.Version(v.Type); err != nil {
			return built, err
		}
	}
	built.Name, built.Served = v.Name, !v.Unserved
	if v.DeprecationWarning != "" {
		built.Deprecated, built.DeprecationWarning = true, &v.DeprecationWarning
	}
	columns := slices.Concat(built.AdditionalPrinterColumns, v.Columns)
	// A server shows the age only of a kind that has no columns of its own.
	if len(columns) > 0 &&
		!slices.ContainsFunc(columns, func(c apiextensionsv1.CustomResourceColumnDefinition) bool { return c.Name == "Age" }) {
		columns = append(columns, apiextensionsv1.CustomResourceColumnDefinition{
			Name:     "Age",
			Type:     "date",
			JSONPath: ".metadata.creationTimestamp",
		})
	}
	built.AdditionalPrinterColumns = columns
	return built, nil
}

func (k Kind) name(definition *Definition) error {
	if !strings.Contains(k.Group, ".") || len(validation.IsDNS1123Subdomain(k.Group)) > 0 {
		return fmt.Errorf("the group must be a domain such as example.com, not %q", k.Group)
	}
	if len(validation.IsDNS1035Label(strings.ToLower(k.Name))) > 0 {
		return fmt.Errorf("the kind's name must be a word such as CronTab, not %q", k.Name)
	}
	singular := strings.ToLower(k.Name)
	definition.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	definition.Spec.Group, definition.Spec.Scope = k.Group, apiextensionsv1.NamespaceScoped
	if k.ClusterScoped {
		definition.Spec.Scope = apiextensionsv1.ClusterScoped
	}
	definition.Spec.Names = apiextensionsv1.CustomResourceDefinitionNames{
		Kind:       k.Name,
		ListKind:   k.Name + "List",
		Plural:     cmp.Or(k.Plural, pluralOf(singular)),
		Singular:   cmp.Or(k.Singular, singular),
		ShortNames: slices.Clone(k.ShortNames),
		Categories: slices.Clone(k.Categories),
	}
	definition.Name = nameOf(definition)
	return nil
}

// pluralOf is not Kubernetes' guess, which gives "gatewaies" and "boxs".
func pluralOf(word string) string {
	switch {
	case regexp.MustCompile(`(s|x|z|ch|sh)$`).MatchString(word):
		return word + "es"
	case regexp.MustCompile(`[^aeiou]y$`).MatchString(word):
		return strings.TrimSuffix(word, "y") + "ies"
	default:
		return word + "s"
	}
}

// FromFiles returns the CRDs in YAML or JSON files, or in those below folders. It passes over other objects,
// and converts v1beta1 CRDs and ThirdPartyResources. Finding none is an error. It builds kustomizations.
// What it skips in a folder, such as a file that none of them lists, it tells the default logger of log/slog.
func FromFiles(paths ...string) ([]*Definition, error) {
	documents, err := manifest.Read(paths, nil)
	if err != nil {
		return nil, err
	}
	return definitionsIn(documents, paths)
}

// FromFS is [FromFiles] for a file system, such as an embedded one. With no paths it reads all of it.
func FromFS(fsys fs.FS, paths ...string) ([]*Definition, error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	documents, err := manifest.ReadFS(fsys, paths)
	if err != nil {
		return nil, err
	}
	return definitionsIn(documents, paths)
}

func definitionsIn(documents []manifest.Document, paths []string) ([]*Definition, error) {
	definitions, err := manifest.Definitions(documents)
	if err == nil && len(definitions) == 0 {
		err = fmt.Errorf("there is no CRD in %q", paths)
	}
	return definitions, err
}

func nameOf(d *Definition) string { return cmp.Or(d.Name, d.Spec.Names.Plural+"."+d.Spec.Group) }
