package httpapi

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	optionsscheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/warning"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/openapi"
	"github.com/coracle/coracle/internal/resource"
)

func (x *exchange) serveResource(ctx context.Context) error {
	r, err := x.route(ctx)
	if err != nil || r.Kind == nil {
		return err
	}
	x.routed = true
	ctx = warning.WithWarningRecorder(ctx, &x.warnings)
	x.warnings.AddWarning("", r.Kind.Warning)
	if err := x.negotiateFor(r.Kind); err != nil {
		return err
	}
	switch x.info.Verb {
	case "get":
		return x.get(ctx, r)
	case "list":
		return x.list(ctx, r)
	case "watch":
		return x.watch(ctx, r)
	case "create":
		return write(ctx, x, r, bodyTypes(), x.Resources.Create)
	case "update":
		return write(ctx, x, r, bodyTypes(), x.Resources.Update)
	case "patch":
		return write(ctx, x, r, openapi.PatchTypes(r.Kind), x.Resources.Patch)
	default:
		return x.delete(ctx, r)
	}
}

// route finds what the URL names. If that is nothing, it may answer by itself, and return no kind.
func (x *exchange) route(ctx context.Context) (resource.Request, error) {
	kinds, err := x.Catalog.Current(ctx)
	if err != nil {
		return resource.Request{}, err
	}
	info := x.info
	k := kinds.Route(schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource})
	r := resource.Request{Kind: k, Namespace: info.Namespace, Subresource: info.Subresource, User: x.user, Agent: agentOf(x.in)}
	if len(info.Parts) > 1 {
		r.Name = info.Name // otherwise it comes from a field selector
	}
	if k != nil && k.Collection.Resource == kind.Namespaces {
		r.Namespace = ""
	}
	switch {
	case k == nil && kinds.Group(info.APIGroup).Version(info.APIVersion).IsBuiltin():
		return resource.Request{}, genericFailure(http.StatusNotFound)
	case k == nil:
	case k.Definition == nil:
		return r, x.checkBuiltinRoute(r)
	case k.Namespaced == (r.Namespace != "") || (k.Namespaced && (info.Verb == "list" || info.Verb == "watch")):
		return r, x.checkCustomRoute(r)
	}
	x.sendNotFound()
	return resource.Request{}, nil
}

func genericFailure(code int) error {
	return apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false)
}

func (x *exchange) sendNotFound() { x.sendText(http.StatusNotFound, "404 page not found\n") }

func (x *exchange) checkBuiltinRoute(r resource.Request) error {
	verb, verbs := x.info.Verb, r.Kind.Verbs
	sub, known := r.Kind.Subresource(r.Subresource)
	if known {
		verbs = sub.Verbs
	}
	everywhere := r.Kind.Namespaced && r.Namespace == ""
	switch {
	case (r.Subresource != "" && !known) || len(x.info.Parts) > 3 || (!r.Kind.Namespaced && r.Namespace != "") || (everywhere && r.Name != ""):
		return genericFailure(http.StatusNotFound)
	case !slices.Contains(verbs, verb) || !fitsVerb(r, verb) || (everywhere && verb != "list" && verb != "watch"):
		return genericFailure(http.StatusMethodNotAllowed)
	}
	return checkName(r.Name)
}

func (x *exchange) checkCustomRoute(r resource.Request) error {
	verb := x.info.Verb
	sub, known := r.Kind.Subresource(r.Subresource)
	switch {
	case r.Subresource != "" && !known:
		return apierrors.NewNotFound(r.Kind.GroupResource(), r.Name)
	case verb == "" || (known && !slices.Contains(sub.Verbs, verb)):
		return apierrors.NewMethodNotSupported(r.Kind.GroupResource(), verb)
	case verb != "create" && !fitsVerb(r, verb):
		return apierrors.NewBadRequest("Name parameter required.")
	}
	return checkName(r.Name)
}

// fitsVerb reports whether the URL names an object if, and only if, the verb takes one.
func fitsVerb(r resource.Request, verb string) bool {
	switch verb {
	case "update", "patch":
		return r.Name != ""
	case "create":
		return r.Name == "" || r.Subresource != ""
	default:
		return true
	}
}

func checkName(name string) error {
	if problems := content.IsPathSegmentName(name); len(problems) > 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("Name parameter invalid: %q: %s", name, strings.Join(problems, ";")))
	}
	return nil
}

// agentOf returns the client's name, as a field manager may be spelled.
func agentOf(in *http.Request) string {
	product, _, _ := strings.Cut(in.UserAgent(), "/")
	var agent strings.Builder
	for _, r := range product {
		if agent.Len()+len(string(r)) > metav1validation.FieldManagerMaxLength {
			break
		}
		if unicode.IsPrint(r) {
			agent.WriteRune(r)
		}
	}
	return agent.String()
}

// options decodes the query into an options struct.
func (x *exchange) options(into runtime.Object) error {
	if x.in.URL.RawQuery == "" {
		return nil
	}
	if err := optionsscheme.ParameterCodec.DecodeParameters(x.in.URL.Query(), metav1.SchemeGroupVersion, into); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

func bodyTypes() []string { return []string{jsonType, yamlType, protobufType} }

// body reads a body of one of the accepted media types.
func (x *exchange) body(ctx context.Context, accepted []string) (resource.Body, error) {
	data, err := x.readBody(ctx)
	if err != nil {
		return resource.Body{}, err
	}
	mediaType := x.in.Header.Get("Content-Type")
	if mediaType == "" || (len(data) == 0 && x.in.Method == http.MethodDelete) {
		mediaType = jsonType
	} else if !slices.Contains(accepted, mediaType) {
		mediaType, _, _ = mime.ParseMediaType(mediaType)
	}
	if !slices.Contains(accepted, mediaType) {
		return resource.Body{}, unsupportedMediaType(accepted)
	}
	return resource.Body{MediaType: mediaType, Data: data}, nil
}

func (x *exchange) get(ctx context.Context, r resource.Request) error {
	var options metav1.GetOptions
	if err := x.options(&options); err != nil {
		return err
	}
	result, err := x.Resources.Get(ctx, r, options.ResourceVersion)
	if err != nil {
		return err
	}
	return x.sendResult(ctx, r, http.StatusOK, result)
}

func (x *exchange) list(ctx context.Context, r resource.Request) error {
	var options internalversion.ListOptions
	if err := x.options(&options); err != nil {
		return err
	}
	list, err := x.Resources.List(ctx, r, options)
	if err != nil {
		return err
	}
	return x.sendList(ctx, r, list)
}

// write serves a create, an update or a patch, which differ only in their options.
func write[Options any, P interface {
	*Options
	runtime.Object
}](ctx context.Context, x *exchange, r resource.Request, accepted []string,
	verb func(context.Context, resource.Request, resource.Body, Options) (resource.Result, error),
) error {
	body, err := x.body(ctx, accepted)
	if err != nil {
		return err
	}
	var options Options
	if err := x.options(P(&options)); err != nil {
		return err
	}
	result, err := verb(ctx, r, body, options)
	if err != nil {
		return err
	}
	if result.Created {
		return x.sendResult(ctx, r, http.StatusCreated, result)
	}
	return x.sendResult(ctx, r, http.StatusOK, result)
}

func (x *exchange) delete(ctx context.Context, r resource.Request) error {
	options, err := x.deleteOptions(ctx)
	if err != nil {
		return err
	}
	if x.info.Verb == "deletecollection" {
		var selection internalversion.ListOptions
		if err := x.options(&selection); err != nil {
			return err
		}
		list, err := x.Resources.DeleteCollection(ctx, r, selection, options)
		if err != nil {
			return err
		}
		return x.sendList(ctx, r, list)
	}
	result, err := x.Resources.Delete(ctx, r, options)
	if err != nil {
		return err
	}
	if orphan := options.OrphanDependents; result.Pending && orphan != nil && !*orphan { //nolint:staticcheck // old clients still send it
		return x.sendResult(ctx, r, http.StatusAccepted, result)
	}
	return x.sendResult(ctx, r, http.StatusOK, result)
}

// deleteOptions reads the options from the body, or else from the query.
func (x *exchange) deleteOptions(ctx context.Context) (options metav1.DeleteOptions, err error) {
	body, err := x.body(ctx, bodyTypes())
	switch {
	case err != nil:
		return options, err
	case len(body.Data) == 0:
		return options, x.options(&options)
	case body.MediaType == protobufType:
		_, err = kind.UnmarshalProtobuf(body.Data, &options)
	case body.MediaType == yamlType:
		err = yaml.Unmarshal(body.Data, &options)
	default:
		_, err = kind.UnmarshalJSON(body.Data, &options, false)
	}
	if err == nil && options.Kind != "" && options.Kind != "DeleteOptions" {
		err = fmt.Errorf("the body of a delete must be DeleteOptions, not %q", options.Kind)
	}
	return options, err // a 500, as from the reference
}
