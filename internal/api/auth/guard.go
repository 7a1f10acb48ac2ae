package auth

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/auth/oidc"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/storage/view"
)

// Guard stands before every route.
type Guard struct {
	Keyring  *Keyring
	Accounts *Accounts
	Roles    *rbac.Authorizer
	Sessions *Sessions
	// Providers is nil unless OIDC or anonymous requests are configured.
	Providers *oidc.Providers

	clientCAs atomic.Pointer[x509.CertPool]
	static    atomic.Pointer[StaticTokens]
}

// SetClientCAs replaces the authorities, other than the store's, whose certificates name users.
func (g *Guard) SetClientCAs(roots *x509.CertPool) { g.clientCAs.Store(roots) }

// SetStaticTokens replaces the users of the token file.
func (g *Guard) SetStaticTokens(tokens StaticTokens) { g.static.Store(&tokens) }

func (g *Guard) staticTokens() StaticTokens {
	if tokens := g.static.Load(); tokens != nil {
		return *tokens
	}
	return nil
}

// HasStaticToken reports whether the token file has a user.
func (g *Guard) HasStaticToken(name string) bool {
	for _, holder := range g.staticTokens() {
		if holder.GetName() == name {
			return true
		}
	}
	return false
}

// HasPrivilegedToken reports whether the token file has a user, as a member of system:masters.
func (g *Guard) HasPrivilegedToken(name string) bool {
	for _, holder := range g.staticTokens() {
		if holder.GetName() == name && rbac.Privileged(holder) {
			return true
		}
	}
	return false
}

// Caller is who a request is from.
type Caller struct {
	// User is the one whom the request acts as.
	User user.Info
	// Impersonator is the name of the real caller, if that is another.
	Impersonator string
	// Authenticated is the one whose credentials the request has. It is set even if the request is then refused.
	Authenticated user.Info

	proof *proof
	// reviews is the count of Sessions.Review from before the proof was checked.
	reviews int64
}

// Identify returns who a request is from, or the answer that refuses its credentials or its impersonation.
func (g *Guard) Identify(ctx context.Context, views view.Source, in *http.Request) (Caller, error) {
	reviews := g.Sessions.changes.Load()
	verified, err := g.identify(ctx, views, in)
	if err != nil {
		return Caller{}, err
	}
	authenticated := verified.caller()
	caller := Caller{Authenticated: authenticated, proof: verified, reviews: reviews}
	caller.User, err = g.impersonate(ctx, views, authenticated, in.Header)
	if err == nil && caller.User != authenticated {
		caller.Impersonator = authenticated.GetName()
	}
	return caller, err
}

// Check returns who a request is from, or the answer that refuses it.
func (g *Guard) Check(ctx context.Context, views view.Source, in *http.Request, action authorizer.AttributesRecord) (Caller, error) {
	caller, err := g.Identify(ctx, views, in)
	if err != nil {
		return caller, err
	}
	// These need no role, so that a probe has its answer even when the store is away.
	if !action.ResourceRequest && action.Verb == "get" && slices.Contains(strings.Fields(rbac.PublicPaths), action.Path) {
		return caller, nil
	}
	action.User = caller.User
	return caller, g.Require(ctx, views, action)
}

// Require returns the answer that refuses an action, unless it is allowed.
func (g *Guard) Require(ctx context.Context, views view.Source, action authorizer.AttributesRecord) error {
	if rbac.Privileged(action.User) {
		audit.From(ctx).Decided(action, true, "")
		return nil
	}
	v, err := views.View(ctx)
	if err != nil {
		return err
	}
	decision, err := g.Roles.Decide(ctx, v, action)
	if err != nil {
		return err
	}
	if record := audit.From(ctx); record != nil {
		record.Decided(action, decision.Allowed, decision.Reason())
	}
	if decision.Allowed {
		return nil
	}
	return forbidden(action, decision.Reason())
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
