package auth

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/auth/rbac"
)

// Guard stands before every route.
type Guard struct {
	// ClientCAs sign the certificates of users.
	ClientCAs *x509.CertPool
	Static    StaticTokens
	Accounts  *Accounts
	Roles     *rbac.Authorizer
}

// Check returns the user that a request acts as, or the answer that refuses it.
func (g *Guard) Check(ctx context.Context, in *http.Request, action authorizer.AttributesRecord) (user.Info, error) {
	caller, err := g.identify(ctx, in)
	if err == nil {
		caller, err = g.impersonate(ctx, caller, in.Header)
	}
	if err != nil {
		return nil, err
	}
	// These need no role, so that a probe has its answer even when the store is away.
	if !action.ResourceRequest && action.Verb == "get" && slices.Contains(strings.Fields(rbac.PublicPaths), action.Path) {
		return caller, nil
	}
	action.User = caller
	return caller, g.Require(ctx, action)
}

// Require returns the answer that refuses an action, unless it is allowed.
func (g *Guard) Require(ctx context.Context, action authorizer.AttributesRecord) error {
	if rbac.Privileged(action.User) {
		return nil
	}
	decision, reason, err := g.Roles.Authorize(ctx, action)
	if err != nil || decision == authorizer.DecisionAllow {
		return err
	}
	return forbidden(action, reason)
}

func forbidden(a authorizer.AttributesRecord, reason string) error {
	resource := a.Resource
	if a.Subresource != "" {
		resource += "/" + a.Subresource
	}
	message := fmt.Sprintf("User %q cannot %s ", a.User.GetName(), a.Verb)
	switch {
	case !a.ResourceRequest:
		message += fmt.Sprintf("path %q", a.Path)
	case a.Namespace == "":
		message += fmt.Sprintf("resource %q in API group %q at the cluster scope", resource, a.APIGroup)
	default:
		message += fmt.Sprintf("resource %q in API group %q in the namespace %q", resource, a.APIGroup, a.Namespace)
	}
	message = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(message)
	if reason != "" {
		message += ": " + reason
	}
	return apierrors.NewForbidden(schema.GroupResource{Group: a.APIGroup, Resource: a.Resource}, a.Name, errors.New(message))
}
