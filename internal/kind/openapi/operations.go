package openapi

import (
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/kind"
)

// operation is one method on one path, in terms common to v2 and v3.
type operation struct {
	path, method string
	id, action   string
	description  string
	tag          string
	kind         schema.GroupVersionKind
	parameters   []parameter
	// body and answer name schemas. There is no body if it is empty.
	body, answer       string
	optionalBody       bool
	consumes, produces []string
	codes              []int
}

type parameter struct {
	name, in, jsonType, description string
}

// target is a path of a kind: its collection, its objects or a subresource.
type target struct {
	kind         *kind.Kind
	path         string
	idSuffix     string
	subject      string
	objectType   schema.GroupVersionKind
	model, scope string
}

// operations lists what can be done with a kind.
func operations(k *kind.Kind) []operation {
	root := "/apis/" + k.APIVersion()
	if k.Group == "" {
		root = "/api/" + k.Version
	}
	collection := target{
		kind: k, path: root + "/" + k.Resource, subject: k.Kind, objectType: k.GroupVersionKind, model: k.ModelName,
	}
	var all []operation
	if k.Namespaced {
		everywhere := collection
		everywhere.idSuffix = "ForAllNamespaces"
		all = everywhere.operations(k.Verbs, "list")
		collection.path, collection.scope = root+"/namespaces/{namespace}/"+k.Resource, "Namespaced"
	}
	object := collection
	object.path += "/{name}"
	all = slices.Concat(all,
		collection.operations(k.Verbs, "list", "create", "deletecollection"),
		object.operations(k.Verbs, "get", "update", "patch", "delete"))
	for _, sub := range k.Subresources {
		below := object
		below.path += "/" + sub.Name
		below.idSuffix, below.subject = capitalize(sub.Name), sub.Name+" of a "+k.Kind
		if !sub.Type.Empty() {
			below.objectType, below.model = sub.Type, sub.ModelName
		}
		all = append(all, below.operations(sub.Verbs, sub.Verbs...)...)
	}
	return all
}

// operations returns those of the wanted verbs that are served.
func (t target) operations(served []string, wanted ...string) []operation {
	var all []operation
	for _, verb := range wanted {
		// A terminating kind keeps its description, as clients still patch finalizers away.
		if slices.Contains(served, verb) || t.kind.Definition != nil {
			all = append(all, t.operation(verb))
		}
	}
	return all
}

func (t target) operation(verb string) operation {
	op := operation{
		path: t.path, action: verb, kind: t.objectType, answer: t.model, codes: []int{http.StatusOK},
		consumes: t.mediaTypes(), produces: t.mediaTypes(),
	}
	writeOptions := query(metav1.UpdateOptions{}.SwaggerDoc(), "dryRun", "fieldManager", "fieldValidation")
	listOptions := query(metav1.ListOptions{}.SwaggerDoc(),
		"allowWatchBookmarks", "continue", "fieldSelector", "labelSelector", "limit",
		"resourceVersion", "resourceVersionMatch", "sendInitialEvents", "timeoutSeconds", "watch")
	deleteOptions := query(metav1.DeleteOptions{}.SwaggerDoc(),
		"dryRun", "gracePeriodSeconds", "orphanDependents", "propagationPolicy")
	idVerb, collection := verb, ""
	switch verb {
	case "get":
		op.method, idVerb, op.description = "get", "read", "Reads the "+t.subject+"."
		op.parameters = query(metav1.GetOptions{}.SwaggerDoc(), "resourceVersion")
	case "list":
		op.method, op.description = "get", "Lists or watches "+t.kind.Resource+"."
		op.parameters, op.answer = listOptions, listModelName(t.kind)
	case "create":
		op.method, op.action, op.description = "post", "post", "Creates the "+t.subject+"."
		op.parameters, op.body = writeOptions, t.model
		op.codes = []int{http.StatusOK, http.StatusCreated, http.StatusAccepted}
	case "update":
		op.method, op.action, idVerb, op.description = "put", "put", "replace", "Replaces the "+t.subject+"."
		op.parameters, op.body, op.codes = writeOptions, t.model, []int{http.StatusOK, http.StatusCreated}
	case "patch":
		op.method, op.description = "patch", "Patches the "+t.subject+"."
		op.parameters = slices.Concat(writeOptions, query(metav1.PatchOptions{}.SwaggerDoc(), "force"))
		op.body, op.consumes = metav1.Patch{}.OpenAPIModelName(), PatchTypes(t.kind)
	case "delete":
		op.method, op.description = "delete", "Deletes the "+t.subject+"."
		op.parameters, op.codes = deleteOptions, []int{http.StatusOK, http.StatusAccepted}
		op.body, op.optionalBody = metav1.DeleteOptions{}.OpenAPIModelName(), true
		op.answer = metav1.Status{}.OpenAPIModelName()
	case "deletecollection":
		idVerb, collection = "delete", "Collection"
		op.method, op.description = "delete", "Deletes the matching "+t.kind.Resource+"."
		op.parameters, op.answer = listOptions, metav1.Status{}.OpenAPIModelName()
	}
	group := groupName(t.kind.Group)
	op.tag = strings.ToLower(group[:1]) + group[1:] + "_" + t.kind.Version
	op.id = idVerb + group + capitalize(t.kind.Version) + collection + t.scope + t.kind.Kind + t.idSuffix
	return op
}

func (t target) mediaTypes() []string {
	if t.kind.Definition != nil {
		return []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML}
	}
	return []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf}
}

// PatchTypes returns the media types of the patches that a kind takes.
func PatchTypes(k *kind.Kind) []string {
	if k.Definition != nil {
		return []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
	}
	return []string{
		string(types.JSONPatchType), string(types.MergePatchType),
		string(types.StrategicMergePatchType), string(types.ApplyYAMLPatchType),
	}
}

func query(docs map[string]string, names ...string) []parameter {
	parameters := make([]parameter, len(names))
	for i, name := range names {
		parameters[i] = parameter{name: name, in: "query", jsonType: "string", description: docs[name]}
		switch name {
		case "allowWatchBookmarks", "force", "orphanDependents", "sendInitialEvents", "watch":
			parameters[i].jsonType = "boolean"
		case "gracePeriodSeconds", "limit", "timeoutSeconds":
			parameters[i].jsonType = "integer"
		}
	}
	return parameters
}

// pathParameters returns the parameters that all operations on a path share.
func pathParameters(path string) []parameter {
	var parameters []parameter
	for _, name := range []string{"name", "namespace"} {
		if strings.Contains(path, "{"+name+"}") {
			parameters = append(parameters, parameter{
				name: name, in: "path", jsonType: "string", description: "The object's " + name + ".",
			})
		}
	}
	return append(parameters, parameter{
		name: "pretty", in: "query", jsonType: "string", description: "Set to true for indented JSON.",
	})
}

func listModelName(k *kind.Kind) string {
	return strings.TrimSuffix(k.ModelName, k.Kind) + k.ListKind
}

// groupName returns a group as it is spelled in operation IDs, such as RbacAuthorization.
func groupName(group string) string {
	if group == "" {
		return "Core"
	}
	words := strings.FieldsFunc(strings.TrimSuffix(group, ".k8s.io"), func(r rune) bool { return r == '.' || r == '-' })
	for i, word := range words {
		words[i] = capitalize(word)
	}
	return strings.Join(words, "")
}

func capitalize(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
