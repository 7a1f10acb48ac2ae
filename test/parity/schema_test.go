package parity

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// api is what kube-apiserver says of its kinds.
type api struct {
	models map[string]*spec.Schema
	// modelNames and resources are by apiVersion and kind. A resource is one that can be created.
	modelNames map[[2]string]string
	resources  map[[2]string]resource
}

type resource struct {
	metav1.APIResource
	// prefix is the path of its group and version.
	prefix    string
	hasStatus bool
}

func (r resource) collection(namespace string) string {
	if r.Namespaced {
		return path.Join(r.prefix, "namespaces", namespace, r.Name)
	}
	return path.Join(r.prefix, r.Name)
}

func typeOf(obj object) [2]string { return [2]string{textAt(obj, "apiVersion"), textAt(obj, "kind")} }

func readAPI(t *testing.T, c *client) *api {
	a := &api{models: map[string]*spec.Schema{}, modelNames: map[[2]string]string{}, resources: map[[2]string]resource{}}
	var index struct{ Paths map[string]json.RawMessage }
	c.get(t, "/openapi/v3", &index)
	for prefix := range index.Paths {
		if prefix != "api/v1" && (!strings.HasPrefix(prefix, "apis/") || strings.Count(prefix, "/") != 2) {
			continue
		}
		var document struct {
			Components struct{ Schemas map[string]*spec.Schema }
		}
		c.get(t, "/openapi/v3/"+prefix, &document)
		maps.Copy(a.models, document.Components.Schemas)
		var list metav1.APIResourceList
		c.get(t, "/"+prefix, &list)
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, "create") {
				isStatus := func(other metav1.APIResource) bool { return other.Name == r.Name+"/status" }
				a.resources[[2]string{list.GroupVersion, r.Kind}] = resource{r, "/" + prefix, slices.ContainsFunc(list.APIResources, isStatus)}
			}
		}
	}
	for name, model := range a.models {
		var types []metav1.GroupVersionKind
		check(t, model.Extensions.GetObject("x-kubernetes-group-version-kind", &types))
		for _, of := range types {
			a.modelNames[[2]string{path.Join(of.Group, of.Version), of.Kind}] = name
		}
	}
	return a
}

// shape is a schema with its references followed.
type shape struct {
	*spec.Schema
	api *api
	// model is its name, if it has one.
	model string
}

func (a *api) shapeOf(t *testing.T, obj object) shape {
	name := a.modelNames[typeOf(obj)]
	if name == "" {
		t.Fatalf("kube-apiserver has no schema for %v", typeOf(obj))
	}
	return shape{a.models[name], a, name}
}

func (a *api) resolve(schema *spec.Schema) shape {
	if len(schema.AllOf) == 1 {
		schema = &schema.AllOf[0]
	}
	if ref := schema.Ref.String(); ref != "" {
		return shape{a.models[path.Base(ref)], a, path.Base(ref)}
	}
	return shape{schema, a, ""}
}

// member returns the shape of a field, or of a map's entry.
func (s shape) member(name string) shape {
	if property, found := s.Properties[name]; found {
		return s.api.resolve(&property)
	}
	if s.isMap() {
		return s.api.resolve(s.AdditionalProperties.Schema)
	}
	return shape{&spec.Schema{}, s.api, ""}
}

func (s shape) item() shape {
	if s.Items == nil || s.Items.Schema == nil {
		return shape{&spec.Schema{}, s.api, ""}
	}
	return s.api.resolve(s.Items.Schema)
}

func (s shape) isMap() bool {
	return s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil
}

func (s shape) is(typeName string) bool { return strings.HasSuffix(s.model, "."+typeName) }

// TestEveryFieldIsFilled holds the objects to kube-apiserver's schemas, as a field's rules show only once it is there.
func TestEveryFieldIsFilled(t *testing.T) {
	a := reference(t, nil).api
	unfilled := map[string]bool{}
	for of := range a.resources {
		a.shapeOf(t, object{"apiVersion": of[0], "kind": of[1]}).listFields(unfilled)
	}
	for _, f := range readFiles(t) {
		for _, each := range f.fixtures {
			if a.modelNames[typeOf(each.object)] != "" && !each.directives.has("as-is") {
				a.shapeOf(t, each.object).strikeFields(each.object, unfilled)
			}
		}
	}
	if len(unfilled) > 0 {
		t.Errorf("no object has these fields:\n%s", strings.Join(slices.Sorted(maps.Keys(unfilled)), "\n"))
	}
}

// listFields leaves out metadata, whose rules are a library's, and the schemas in CRDs, which the corpus covers.
func (s shape) listFields(into map[string]bool) {
	switch {
	case s.is("ObjectMeta") || s.is("JSONSchemaProps"):
	case s.Items != nil:
		s.item().listFields(into)
	case s.isMap():
		s.member("").listFields(into)
	default:
		for name := range s.Properties {
			if field := s.model + " " + name; !into[field] {
				into[field] = true
				s.member(name).listFields(into)
			}
		}
	}
}

func (s shape) strikeFields(value any, from map[string]bool) {
	switch value := value.(type) {
	case object:
		for name, member := range value {
			delete(from, s.model+" "+name)
			s.member(name).strikeFields(member, from)
		}
	case []any:
		for _, item := range value {
			s.item().strikeFields(item, from)
		}
	}
}
