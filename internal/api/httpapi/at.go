package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/undo"
	"github.com/coracle/coracle/internal/storage/view"
)

// pastPrefix, followed by a moment, is where the whole API is served as it was then. docs/past.md describes it.
const pastPrefix = "/coracle/v1/at/"

// cutPast splits the path of a request for the past into its moment and the path that the present has for the same thing.
// The path of the moment itself has no such rest, and is a row of ownRoutes.
func cutPast(path string) (at, rest string, found bool) {
	rest, found = strings.CutPrefix(path, pastPrefix)
	at, rest, _ = strings.Cut(rest, "/")
	return at, "/" + rest, found && at != "" && rest != ""
}

// isTimeless reports whether a target is answered from the present even under pastPrefix. Clients need these
// to start: the version, the server's health, and the reviews that tell callers who they are and what they may do.
func (t target) isTimeless() bool {
	if t.family == pathFamily {
		return isHealthCheck(t) || strings.Trim(t.path, "/") == "version"
	}
	if t.family != resourceFamily {
		return false
	}
	reviewsOwnRights := t.group == authorizationv1.GroupName &&
		(t.resource == "selfsubjectaccessreviews" || t.resource == "selfsubjectrulesreviews")
	return reviewsOwnRights || (t.group == authenticationv1.GroupName && t.resource == "selfsubjectreviews")
}

// enterPast makes the exchange read the past. It judges the request again, so
// that its rights and its moment are both from one view of the present.
func (x *exchange) enterPast(ctx context.Context) error {
	t := x.target
	if err := checkServedInPast(t); err != nil {
		return err
	}
	present, err := x.views.View(ctx)
	if err != nil {
		return err
	}
	if err := x.authorizeAgain(ctx, view.Fixed(present)); err != nil {
		return err
	}
	var floor int64
	if t.family == resourceFamily {
		floor, err = x.requireHistory(ctx, view.Fixed(present))
	} else {
		err = x.requireAnyHistory(ctx, present)
	}
	if err != nil {
		return err
	}
	if x.past, err = x.Timeline.At(ctx, present, t.at); err != nil {
		return err
	}
	if revision := x.past.View.Revision(); revision < floor {
		why := fmt.Errorf("revision %d is from before today's namespace %q, whose earlier past needs rights in all namespaces",
			revision, t.attributes().Namespace)
		return apierrors.NewForbidden(schema.GroupResource{Group: t.group, Resource: t.resource}, t.name, why)
	}
	return nil
}

func checkServedInPast(t target) error {
	first, _, _ := strings.Cut(strings.TrimPrefix(t.path, "/"), "/")
	var message string
	switch {
	case t.method != http.MethodGet && t.method != http.MethodHead:
		message = "the past is read-only"
	case !t.query && !slices.Contains([]string{"api", "apis", "openapi"}, first):
		message = "only the Kubernetes API and queries are served as they were in the past"
	default:
		return nil
	}
	return failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, message)
}

// requireHistory refuses a caller who may not read the history of the target. It returns the first revision that they may.
func (x *exchange) requireHistory(ctx context.Context, views view.Source) (floor int64, err error) {
	onHistory := x.action()
	onHistory.Verb, onHistory.Subresource = undo.Verb, ""
	if err := x.Guard.Require(ctx, views, onHistory); err != nil {
		return 0, err
	}
	floor, _, err = x.Tenancy.Floor(ctx, views, x.action(), onHistory)
	return floor, err
}

// requireAnyHistory guards what belongs to no one resource, such as the schemas of the kinds that have been deleted.
func (x *exchange) requireAnyHistory(ctx context.Context, present view.View) error {
	holds, err := x.Guard.Roles.HoldsAnywhere(ctx, present, x.caller.User, undo.Verb)
	if err != nil || holds {
		return err
	}
	why := fmt.Sprintf("User %q cannot read the past, which takes the verb %q on some resource",
		x.caller.User.GetName(), undo.Verb)
	return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New(why))
}

// kinds returns those that the request is served by.
func (x *exchange) kinds(ctx context.Context) (*catalog.Snapshot, error) {
	if x.past != nil {
		return x.past.Kinds, nil
	}
	return x.Catalog.Current(ctx, x.views)
}

// sendPoint tells which revision a moment is.
func (x *exchange) sendPoint(ctx context.Context) error {
	present, err := x.views.View(ctx)
	if err != nil {
		return err
	}
	if err := x.requireAnyHistory(ctx, present); err != nil {
		return err
	}
	past, err := x.Timeline.At(ctx, present, x.target.name)
	if err != nil {
		return err
	}
	point := history.Point{Revision: past.View.Revision()}
	if point.Time, err = x.Timeline.TimeOf(ctx, point.Revision); err != nil {
		return err
	}
	if point.Unavailable, err = x.Timeline.Unavailable(ctx, past); err != nil {
		return err
	}
	return x.sendJSON(point)
}
