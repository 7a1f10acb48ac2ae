package httpapi

import (
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
)

// family is a group of routes.
type family int

const (
	// pathFamily has the URLs that name no resource, such as discovery and the health checks.
	pathFamily family = iota
	resourceFamily
	// ownFamily has the rows of ownRoutes.
	ownFamily
)

// target is what a request asks for. It is the only reading of the method and the path: what is
// authorized (attributes) and what is served (request, ref) are both copied from its fields, and
// nothing changes it after parseTarget. A router can therefore only refuse a target, not widen it.
type target struct {
	family family
	method string
	verb   string
	path   string
	// at is the moment of a request for the past, whose other fields are those of the same request for the present.
	at string

	group, version, resource string
	// namespace holds the objects. It is empty for a Namespace itself, which is cluster-scoped.
	namespace         string
	name, subresource string
	// selectedName is the one name that the field selector of a list or a watch allows.
	selectedName string
	// ownNamespace is set for a Namespace's own path, where the roles bound in that namespace apply.
	ownNamespace bool
	// surplus is set if the path goes on after the subresource.
	surplus bool
	// query is set if the resource's path follows /coracle/v1/query.
	query bool
	// own is the route's row, in ownFamily.
	own *ownRoute
}

// span returns how long the request may last.
func (t target) span() span {
	switch {
	case t.family == ownFamily:
		return t.own.span
	case t.family == resourceFamily && t.verb == "watch":
		return streaming
	}
	return timed
}

// authorizesItself reports whether the route needs no right of its own, because it authorizes each object.
func (t target) authorizesItself() bool { return t.family == ownFamily && t.own.verb == "" }

// attributes returns the question that authorizes the request.
func (t target) attributes() authorizer.AttributesRecord {
	asked := authorizer.AttributesRecord{
		Verb: t.verb, Path: t.path, ResourceRequest: t.family != pathFamily && !t.authorizesItself(),
		APIGroup: t.group, APIVersion: t.version, Resource: t.resource, Subresource: t.subresource,
		Namespace: t.namespace, Name: t.name,
	}
	if t.ownNamespace {
		asked.Namespace = t.name
	}
	if t.selectedName != "" {
		asked.Name = t.selectedName
	}
	return asked
}

// request addresses the target's objects, which are of kind k.
func (t target) request(k *kind.Kind) verbs.Request {
	r := verbs.Request{
		Kind: k, Namespace: t.namespace, Name: t.name, Subresource: t.subresource,
	}
	if t.selectedName != "" {
		r.Name = t.selectedName // a list is held to the name that it was authorized for
	}
	return r
}

// ref addresses the object of a history route.
func (t target) ref() history.Ref {
	ref := history.Ref{Resource: t.resource, Namespace: t.namespace, Name: t.name}
	if t.group != "" {
		ref.Resource += "." + t.group
	}
	return ref
}

// parseTarget reads a request's method and URL.
func parseTarget(in *http.Request) target {
	at, path, inPast := cutPast(in.URL.Path)
	if !inPast {
		return parsePath(in, in.URL.Path)
	}
	t := parsePath(in, path)
	if !t.isTimeless() {
		t.at = at
	}
	return t
}

func parsePath(in *http.Request, path string) target {
	t := target{method: in.Method, path: path, verb: strings.ToLower(in.Method)}
	steps := strings.Split(strings.Trim(t.path, "/"), "/")
	switch {
	case steps[0] == "api" && len(steps) > 2:
		t.version = steps[1]
		t.readResource(in, steps[2:])
	case steps[0] == "apis" && len(steps) > 3:
		t.group, t.version = steps[1], steps[2]
		t.readResource(in, steps[3:])
	case isQueryPath(steps):
		t.readQuery(in, steps)
	case steps[0] == "coracle" && len(steps) > 2 && steps[1] == "v1":
		t.readOwnRoute(in, steps[2:])
	}
	return t
}

// readResource reads [watch/][namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]].
func (t *target) readResource(in *http.Request, steps []string) {
	t.family = resourceFamily
	watchPath := steps[0] == "watch" && len(steps) > 1
	if watchPath {
		steps = steps[1:]
	}
	if steps[0] == kind.Namespaces && len(steps) > 1 {
		switch {
		case len(steps) > 2 && steps[2] != "status" && steps[2] != "finalize":
			t.namespace, steps = steps[1], steps[2:]
		case t.group == "":
			t.ownNamespace = true
		default:
			// A custom resource that is called "namespaces" is looked for in the namespace of its name.
			t.namespace = steps[1]
		}
	}
	t.resource = steps[0]
	if len(steps) > 1 {
		t.name = steps[1]
	}
	if len(steps) > 2 {
		t.subresource = steps[2]
	}
	t.surplus = len(steps) > 3
	t.verb = verbOf(in.Method, t.name != "")
	switch {
	case watchPath:
		t.verb = "watch"
	case t.verb == "list" && in.URL.RawQuery != "":
		t.readListQuery(in.URL.Query())
	}
}

// readListQuery reads the two parameters that change which right a list needs.
func (t *target) readListQuery(query url.Values) {
	if isTrue(query, "watch") {
		t.verb = "watch"
	}
	// This runs before the caller is known, so it must be cheap. A selector
	// that is passed over here needs the right to the whole collection.
	const longestSelector = 4 << 10
	text := query.Get("fieldSelector")
	if len(text) > longestSelector {
		return
	}
	selector, err := fields.ParseSelector(text)
	if err != nil {
		return
	}
	if name, _ := selector.RequiresExactMatch("metadata.name"); len(content.IsPathSegmentName(name)) == 0 {
		t.selectedName = name
	}
}

func verbOf(method string, named bool) string {
	reads := method == http.MethodGet || method == http.MethodHead
	switch {
	case reads && named:
		return "get"
	case reads:
		return "list"
	case method == http.MethodDelete && named:
		return "delete"
	case method == http.MethodDelete:
		return "deletecollection"
	case method == http.MethodPost:
		return "create"
	case method == http.MethodPut:
		return "update"
	case method == http.MethodPatch:
		return "patch"
	default:
		return ""
	}
}
