package coracle

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/utils/clock"

	"github.com/coracle/coracle/internal/api/action"
	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/auth/tenancy"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/api/timeline"
	"github.com/coracle/coracle/internal/api/undo"
	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/api/webhook"
	"github.com/coracle/coracle/internal/controller"
	"github.com/coracle/coracle/internal/controller/simulate"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/kind/expression"
	"github.com/coracle/coracle/internal/storage/commit"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// api is everything of a server that lies behind HTTP.
type api struct {
	catalog   *catalog.Catalog
	resources *verbs.Service
	past      *undo.Past
	timeline  *timeline.Timeline
	tenancy   *tenancy.Tenancy
	guard     *auth.Guard
	users     *users.Registry
	// collectors returns the metrics of the parts.
	collectors func() []prometheus.Collector
	// simulation is nil if that is off.
	simulation *simulate.Simulation
	// broken is closed if the store refuses all work until a restart.
	broken <-chan struct{}
	log    *slog.Logger
	// nodePorts is the range of the Services' node ports.
	nodePorts utilnet.PortRange
}

// storageParts is a server's way to and from its store.
type storageParts struct {
	feed      *feed.Feed
	cache     *view.Cache
	committer *commit.Committer
}

func (s *Server) assembleStorage(ctx context.Context, config Config, log store.Store) (parts storageParts, err error) {
	// The recent changes that watchers share take an eighth of the budget.
	recent := config.CacheBytes / 8
	parts.feed, err = feed.New(ctx, feed.Config{Log: log, Logger: config.Logger, Window: config.WatchWindow, Bytes: recent})
	if err != nil {
		return parts, err
	}
	pinned := slices.Concat([]string{kind.Definitions, kind.Namespaces}, admission.Configuration(),
		[]string{rbac.Roles, rbac.RoleBindings, rbac.ClusterRoles, rbac.ClusterRoleBindings},
		[]string{auth.UserRecords, auth.KeyRecords})
	parts.cache = view.New(view.Config{
		Index: log, Feed: parts.feed, Logger: config.Logger, Bytes: config.CacheBytes - recent,
		DisableFastPaths: config.DisableFastPaths,
		Pinned: func(name store.Collection) bool {
			return name.Definition == "" && slices.Contains(pinned, name.Resource)
		},
	})
	s.closers = append(s.closers, parts.cache.Close)
	parts.committer = commit.New(log, parts.feed, config.Logger)
	return parts, nil
}

func newCatalog(
	config Config, cache *view.Cache, claimants builtin.Claimants, webhooks *webhook.Caller,
) (*catalog.Catalog, error) {
	served, err := config.api()
	if err != nil {
		return nil, err
	}
	builtins := builtin.Kinds(builtin.Environment{
		API: served, Simulated: config.Simulate, EventLifetime: config.EventLifetime,
		Claimants: builtin.CachedClaimants(cache, claimants), NamespaceLabels: builtin.NamespaceLabelsIn(cache),
		ServiceRange: config.ServiceRange, SecondaryServiceRange: config.SecondaryServiceRange,
		NodePortRange: config.NodePortRange, DisableFastPaths: config.DisableFastPaths,
	})
	if err := builtin.Switch(builtins, config.RuntimeConfig); err != nil {
		return nil, err
	}
	customs := custom.Environment{
		Convert: webhooks.Convert, MaxObjectBytes: config.MaxRequestBytes, StrictApply: config.StrictApply,
		DisableFastPaths: config.DisableFastPaths,
	}
	return catalog.New(served, builtins, customs, config.Logger), nil
}

// assemble connects the parts, and starts those that run by themselves.
func (s *Server) assemble(
	ctx context.Context, config Config, log store.Store, guard *auth.Guard, simulation *simulate.Simulation,
) (*api, error) {
	parts, err := s.assembleStorage(ctx, config, log)
	if err != nil {
		return nil, err
	}
	guard.Accounts = &auth.Accounts{Issuer: config.TokenIssuer, Keyring: guard.Keyring}
	guard.Roles, guard.Sessions = rbac.New(parts.cache), auth.NewSessions(guard, parts.cache)
	if s.trust, err = newTrust(ctx, s.identity, guard, parts.cache, config.Logger); err != nil {
		return nil, err
	}
	webhooks := webhook.New(webhook.Config{
		Cache: parts.cache, Addresses: config.WebhookAddresses, Simulated: config.Simulate,
		MaxCalls: max(config.MaxInFlight/2, 1), MaxAnswerBytes: 4 * config.MaxRequestBytes,
	})
	s.closers = append(s.closers, webhooks.Close)
	a := &api{
		log: config.Logger, guard: guard, nodePorts: config.NodePortRange,
		tenancy: tenancy.New(log, guard.Require), simulation: simulation,
	}
	if a.catalog, err = newCatalog(config, parts.cache, log.Claimants, webhooks); err != nil {
		return nil, err
	}
	quotas := &quota.Ledger{Catalog: a.catalog, Maintained: !config.KeepGarbage}
	a.resources = &verbs.Service{
		Cache: parts.cache, Feed: parts.feed, Committer: audit.Committer{Next: parts.committer, Recorder: s.recorder},
		Scan: log.Scan, CollectionsIn: log.CollectionsIn, Owners: log.Owners, Claimants: log.Claimants,
		Authorize: guard.Require, Admission: admissionChain(config, a.catalog, webhooks, guard.Roles, quotas),
		Indexes: log, MaxQueryCost: config.MaxQueryCost,
		DisableFastPaths: config.DisableFastPaths, Filters: expression.Filters{DisableFastPaths: config.DisableFastPaths},
		MaxObjectBytes: config.MaxRequestBytes, BookmarkEvery: min(config.WatchWindow/5, time.Minute),
	}
	a.resources.Actions = (&action.Actions{Catalog: a.catalog, Resources: a.resources, Guard: guard}).ByPath()
	a.users = &users.Registry{Resources: a.resources, Catalog: a.catalog, Guard: guard, Changed: s.trust.catchUp}
	a.timeline = &timeline.Timeline{Log: log, Cache: parts.cache, Catalog: a.catalog}
	a.past = &undo.Past{
		Catalog: a.catalog, Resources: a.resources, Tenancy: a.tenancy, Roles: guard.Roles, Log: log,
		Simulated: config.Simulate,
	}
	if breakable, is := log.(interface{ Broken() <-chan struct{} }); is {
		a.broken = breakable.Broken()
	}
	background := controller.Config{
		Store: log, Cache: parts.cache, Catalog: a.catalog, Resources: a.resources, Quotas: quotas, Log: config.Logger,
		Clock: clock.RealClock{}, WatchWindow: config.WatchWindow,
		History: config.History, HistoryBytes: config.HistoryBytes, KeepGarbage: config.KeepGarbage, Users: a.users,
	}
	if config.Simulate {
		a.connectSimulation(config, s.trust.authority)
		background.Extend, background.IsChurn = simulation.Controllers, simulate.IsChurn
	}
	controllers := controller.New(background)
	a.collectors = func() []prometheus.Collector {
		state := stateMetrics{store: log, cache: parts.cache, controllers: controllers, recorder: s.recorder}
		return append(webhooks.Collectors(), state)
	}
	if config.Simulate {
		// The controllers of a new term put the new authority into each namespace.
		s.trust.authorityChanged = func() { controllers.Reset(0) }
	}
	parts.feed.Observe(controllers)
	s.followCredentials(ctx, parts.feed)
	s.background(ctx, parts.feed.Run)
	s.background(ctx, parts.committer.Run)
	s.background(ctx, controllers.Run)
	return a, a.seed(ctx, config)
}
