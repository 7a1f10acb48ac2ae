package coracle

import (
	"context"
	"log/slog"
	"time"

	"github.com/coracle/coracle/internal/api/action"
	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/auth/tenancy"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/undo"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/api/webhook"
	"github.com/coracle/coracle/internal/controller"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/storage/cache"
	"github.com/coracle/coracle/internal/storage/store"
)

// api is everything of a server that lies behind HTTP.
type api struct {
	catalog   *catalog.Catalog
	resources *verbs.Service
	past      *undo.Past
	tenancy   *tenancy.Tenancy
	guard     *auth.Guard
	// broken is closed if the store refuses all work until a restart.
	broken <-chan struct{}
	log    *slog.Logger
}

// assemble connects the parts, and starts those that run by themselves.
func (s *Server) assemble(ctx context.Context, config Config, objects store.Store, guard *auth.Guard) (*api, error) {
	current, err := cache.New(ctx, objects, config.Logger)
	if err != nil {
		return nil, err
	}
	current.WatchWindow = config.WatchWindow
	guard.Accounts, guard.Roles = s.authority.Accounts(config.TokenIssuer, current), rbac.New(current)
	webhooks := webhook.New(webhook.Config{
		Cache: current, Addresses: config.WebhookAddresses, MaxCalls: max(config.MaxInFlight/2, 1), MaxAnswerBytes: 4 * config.MaxRequestBytes,
	})
	s.closers = append(s.closers, webhooks.Close)
	builtins := builtin.Kinds(builtin.Environment{
		Claimants:    builtin.CachedClaimants(current, objects.Claimants),
		ServiceRange: config.ServiceRange, EventLifetime: config.EventLifetime,
	})
	a := &api{log: config.Logger, guard: guard, catalog: catalog.New(current, builtins, custom.Environment{Convert: webhooks.Convert, MaxObjectBytes: config.MaxRequestBytes}, config.Logger)}
	defaults := admission.Defaults(current)
	registered := admission.NewRegistered(admission.Environment{Cache: current, Catalog: a.catalog, Caller: webhooks, Authorizer: guard.Roles, Defaults: defaults})
	a.resources = &verbs.Service{
		Store: objects, Cache: current, Authorize: guard.Require, MaxObjectBytes: config.MaxRequestBytes, BookmarkEvery: min(config.WatchWindow/5, time.Minute),
		Admission: &admission.Chain{
			Mutating:   []admission.Step{admission.KeepSystemNamespaces, defaults, registered.CallMutating, guard.Roles.PreventEscalation},
			Validating: []admission.Step{registered.GuardParams, registered.ApplyPolicies, registered.CallValidating},
		},
	}
	a.resources.Actions = (&action.Actions{Catalog: a.catalog, Resources: a.resources, Guard: guard}).ByPath()
	a.tenancy = tenancy.New(objects, current, guard.Require)
	a.past = &undo.Past{Catalog: a.catalog, Resources: a.resources, Tenancy: a.tenancy}
	if breakable, is := objects.(interface{ Broken() <-chan struct{} }); is {
		a.broken = breakable.Broken()
	}
	controllers := controller.New(controller.Config{
		Store: objects, Cache: current, Catalog: a.catalog, Resources: a.resources, Log: config.Logger,
		WatchWindow: config.WatchWindow, History: config.History, HistoryBytes: config.HistoryBytes, KeepGarbage: config.KeepGarbage,
	})
	s.background(ctx, func(ctx context.Context) { current.Run(ctx, controllers.Observe) })
	s.background(ctx, controllers.Run)
	return a, a.seed(ctx, config)
}
