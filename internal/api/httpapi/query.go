package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
)

// A query has the path of a collection after /coracle/v1/query. It is parsed as a list or a watch of
// that collection, and so has the same rights, seats, tenancy and formats. docs/queries.md has the parameters.

func isQueryPath(steps []string) bool {
	if len(steps) < 6 || steps[0] != "coracle" || steps[1] != "v1" || steps[2] != "query" {
		return false
	}
	return steps[3] == "api" || (steps[3] == "apis" && len(steps) > 6 && steps[4] != "")
}

// readQuery reads a path of which isQueryPath is true.
func (t *target) readQuery(in *http.Request, steps []string) {
	root, steps := steps[3], steps[4:]
	if root == "apis" {
		t.group, steps = steps[0], steps[1:]
	}
	t.query, t.version = true, steps[0]
	t.readResource(in, steps[1:])
}

func (x *exchange) serveQuery(ctx context.Context) error {
	k, err := x.routeQuery(ctx)
	if err != nil {
		return err
	}
	x.routed = true
	ctx = warning.WithWarningRecorder(ctx, &x.warnings)
	x.warnings.AddWarning("", k.Warning)
	if err := x.negotiateFor(k); err != nil {
		return err
	}
	asked, err := x.readQueryParameters()
	if err != nil {
		return err
	}
	r := x.request(k)
	r.Where = asked.where
	if x.target.verb == "watch" {
		return x.watch(ctx, r)
	}
	if err := x.checkPast(ctx, asked.options.ListOptions); err != nil {
		return err
	}
	if asked.count {
		return x.sendCount(ctx, r, asked)
	}
	list, err := x.Resources.Query(ctx, r, asked.options, x.listEncoder(r))
	if err != nil {
		return err
	}
	if !asked.explain {
		list.Plan = nil
	}
	return x.sendList(r, list)
}

// routeQuery returns the kind that the target names. Its 404 is a Status, by which a client knows that the server has queries.
func (x *exchange) routeQuery(ctx context.Context) (*kind.Kind, error) {
	kinds, err := x.kinds(ctx)
	if err != nil {
		return nil, err
	}
	t := x.target
	k := kinds.Route(schema.GroupVersionResource{Group: t.group, Version: t.version, Resource: t.resource})
	switch {
	case k == nil:
		return nil, failure(http.StatusNotFound, metav1.StatusReasonNotFound,
			fmt.Sprintf("the server has no resource %q in the version %q of the group %q", t.resource, t.version, t.group))
	case t.name != "":
		return nil, apierrors.NewBadRequest("a query is of a collection, and its path cannot name an object")
	case !k.Namespaced && t.namespace != "":
		return nil, apierrors.NewBadRequest(k.GroupResource().String() + " are not in namespaces")
	case t.method != http.MethodGet || !k.Stored() || !slices.Contains(k.Verbs, t.verb):
		return nil, apierrors.NewMethodNotSupported(k.GroupResource(), t.verb)
	}
	return k, nil
}

func (x *exchange) sendCount(ctx context.Context, r verbs.Request, asked queryParameters) error {
	count, err := x.Resources.Count(ctx, r, asked.options)
	if err != nil {
		return err
	}
	if !asked.explain {
		count.Plan = nil
	}
	if x.format.mediaType == protobufType {
		x.format.mediaType = jsonType
	}
	return x.sendJSON(count)
}

// withPlan adds the plan of a query to the outline of its list or its Table.
func withPlan(outline []byte, list *verbs.List) []byte {
	if list.Plan == nil {
		return outline
	}
	plan, _ := json.Marshal(list.Plan) // numbers and strings cannot fail
	return slices.Concat(outline[:len(outline)-len("}")], []byte(`,"plan":`), plan, []byte("}"))
}
