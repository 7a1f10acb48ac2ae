package httpapi

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/auth/tenancy"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/storage/view"
)

// viewsOfRights returns the views in which a request's credentials and rights are checked.
// The probes, the version and the metrics answer while the store is away.
func (x *exchange) viewsOfRights() view.Source {
	path := strings.Trim(x.target.path, "/")
	if isHealthCheck(x.target) || path == "version" || path == "metrics" {
		return x.Resources.Cache.Recent()
	}
	return x.views
}

// guardedViews returns the views that the request may read. A request can wait for
// a seat, and for its own body, for long enough that its namespace passes to another tenant.
func (x *exchange) guardedViews() view.Source {
	namespace := x.target.attributes().Namespace
	if namespace == "" || x.target.verb == "watch" || rbac.Privileged(x.caller.User) {
		return x.views // a watch has a tenancy.Tenure
	}
	return tenancy.Guard(x.views, namespace, x.authorizedAt, x.authorizeAgain)
}

// authorizeAgain checks the credentials too: the next tenant may have a service account of the same name.
func (x *exchange) authorizeAgain(ctx context.Context, views view.Source) error {
	_, err := x.authorize(ctx, views)
	return err
}

// checkPast keeps a list or a watch from reaching back into an earlier namespace of the same name.
// The answer is that to any revision which is too old, so that a client starts again from the present.
func (x *exchange) checkPast(ctx context.Context, options internalversion.ListOptions) error {
	options.Watch = x.target.verb == "watch"
	revision, namespace := verbs.PastRevision(options), x.target.attributes().Namespace
	if revision == 0 || namespace == "" {
		return nil
	}
	floor, _, err := x.Tenancy.Floor(ctx, x.views, x.action())
	if err != nil || revision >= floor {
		return err
	}
	return apierrors.NewResourceExpired(
		fmt.Sprintf("too old resource version: %d is from before the namespace %q", revision, namespace),
	)
}

// action returns what the request was authorized as.
func (x *exchange) action() authorizer.AttributesRecord {
	action := x.target.attributes()
	action.User = x.caller.User
	return action
}
