package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/openapi"
	"github.com/coracle/coracle/internal/storage/view"
)

func (x *exchange) serveResource(ctx context.Context) error {
	if x.target.query {
		return x.serveQuery(ctx)
	}
	r, err := x.route(ctx)
	if err != nil || r.Kind == nil {
		return err
	}
	x.routed = true
	ctx = warning.WithWarningRecorder(ctx, &x.warnings)
	x.warnings.AddWarning("", r.Kind.Warning)
	if r.Kind.Warning != "" {
		x.record.Annotate("k8s.io/deprecated", "true")
	}
	if r.Subresource == "log" {
		return x.sendLog(ctx, r)
	}
	if err := x.negotiateFor(r.Kind); err != nil {
		return err
	}
	switch x.target.verb {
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

// route finds the kind that the target names. If there is none, it may answer by itself, and return no kind.
func (x *exchange) route(ctx context.Context) (verbs.Request, error) {
	kinds, err := x.kinds(ctx)
	if err != nil {
		return verbs.Request{}, err
	}
	t := x.target
	k := kinds.Route(schema.GroupVersionResource{Group: t.group, Version: t.version, Resource: t.resource})
	switch {
	case strings.HasPrefix(t.path, "//"), strings.HasPrefix(t.path, "/apis//"):
		// These are authorized like the path without the doubled slash, but nothing is served there.
	case k == nil && kinds.Group(t.group).Version(t.version).IsBuiltin():
		return verbs.Request{}, genericFailure(http.StatusNotFound)
	case k != nil && k.Definition == nil:
		return x.request(k), checkBuiltinRoute(t, k)
	case k != nil && fitsScope(t, k):
		return x.request(k), checkCustomRoute(t, k)
	}
	x.sendNotFound()
	return verbs.Request{}, nil
}

func (x *exchange) request(k *kind.Kind) verbs.Request {
	r := x.target.request(k)
	r.User, r.Impersonator, r.Agent, r.Views = x.caller.User, x.caller.Impersonator, agentOf(x.in), x.guardedViews()
	if x.past != nil {
		r.Views, r.Frozen = view.Fixed(x.past.View), true
	}
	return r
}

// fitsScope reports whether the target has a namespace just when the kind has. Only reads can span all namespaces.
func fitsScope(t target, k *kind.Kind) bool {
	if k.Namespaced && (t.verb == "list" || t.verb == "watch") {
		return true
	}
	return k.Namespaced == (t.namespace != "")
}

func genericFailure(code int) error {
	return apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false)
}

func (x *exchange) sendNotFound() { x.sendText(http.StatusNotFound, "404 page not found\n") }

func checkBuiltinRoute(t target, k *kind.Kind) error {
	verbs := k.Verbs
	sub, known := k.Subresource(t.subresource)
	if known {
		verbs = sub.Verbs
	}
	everywhere := k.Namespaced && t.namespace == ""
	switch {
	case t.subresource != "" && !known, t.surplus, !k.Namespaced && t.namespace != "", everywhere && t.name != "":
		return genericFailure(http.StatusNotFound)
	case t.verb == "watch" && t.subresource != "":
		return genericFailure(http.StatusNotFound)
	case t.method == http.MethodHead, t.verb == "watch" && t.method != http.MethodGet:
		return genericFailure(http.StatusMethodNotAllowed)
	case !slices.Contains(verbs, t.verb), !fitsVerb(t), !fitsScope(t, k):
		return genericFailure(http.StatusMethodNotAllowed)
	}
	return checkName(t.name)
}

func checkCustomRoute(t target, k *kind.Kind) error {
	sub, known := k.Subresource(t.subresource)
	switch {
	case t.subresource != "" && !known:
		return apierrors.NewNotFound(k.GroupResource(), t.name)
	case t.verb == "" || (known && !slices.Contains(sub.Verbs, t.verb)):
		return apierrors.NewMethodNotSupported(k.GroupResource(), t.verb)
	case t.verb != "create" && !fitsVerb(t):
		return apierrors.NewBadRequest("Name parameter required.")
	}
	return checkName(t.name)
}

// fitsVerb reports whether the URL names an object if, and only if, the verb takes one.
func fitsVerb(t target) bool {
	switch t.verb {
	case "update", "patch":
		return t.name != ""
	case "create":
		return t.name == "" || t.subresource != ""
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

func (x *exchange) get(ctx context.Context, r verbs.Request) error {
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

func (x *exchange) list(ctx context.Context, r verbs.Request) error {
	var options internalversion.ListOptions
	if err := x.options(&options); err != nil {
		return err
	}
	if err := x.checkPast(ctx, options); err != nil {
		return err
	}
	list, err := x.Resources.List(ctx, r, options, x.listEncoder(r))
	if err != nil {
		return err
	}
	return x.sendList(r, list)
}

// write serves a create, an update or a patch, which differ only in their options.
func write[Options any, P interface {
	*Options
	runtime.Object
}](ctx context.Context, x *exchange, r verbs.Request, accepted []string,
	verb func(context.Context, verbs.Request, verbs.Body, Options) (verbs.Result, error),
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

func (x *exchange) delete(ctx context.Context, r verbs.Request) error {
	options, err := x.deleteOptions(ctx)
	if err != nil {
		return err
	}
	if x.target.verb == "deletecollection" {
		var selection internalversion.ListOptions
		if err := x.options(&selection); err != nil {
			return err
		}
		if err := x.checkPast(ctx, selection); err != nil {
			return err
		}
		list, err := x.Resources.DeleteCollection(ctx, r, selection, options, x.listEncoder(r))
		if err != nil {
			return err
		}
		if list == nil {
			return x.sendStatus(http.StatusOK, metav1.Status{Status: metav1.StatusSuccess})
		}
		return x.sendList(r, list)
	}
	result, err := x.Resources.Delete(ctx, r, options)
	if err != nil {
		return err
	}
	orphan := options.OrphanDependents //nolint:staticcheck // old clients still send it
	if result.Pending && orphan != nil && !*orphan {
		return x.sendResult(ctx, r, http.StatusAccepted, result)
	}
	return x.sendResult(ctx, r, http.StatusOK, result)
}
