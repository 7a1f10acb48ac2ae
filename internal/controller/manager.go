// Package controller finishes what requests begin: it collects garbage, empties deleted CRDs and namespaces, and keeps
// the store bounded. Each controller is a type of its own, which turns the changes in the log into keys on a bounded
// queue, and reconciles those. All that it has left to do can be read from the store, so a crash loses no work.
package controller

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Config is what the controllers work on.
type Config struct {
	Store     Store
	Cache     *view.Cache
	Catalog   *catalog.Catalog
	Resources *verbs.Service
	Quotas    *quota.Ledger
	// Users, if set, signs approved requests for client certificates.
	Users *users.Registry
	Log   *slog.Logger
	Clock clock.WithDelayedExecution
	// WatchWindow is how far back watches and pages can reach.
	WatchWindow time.Duration
	// History is how long replaced values are kept beyond that, up to HistoryBytes of them.
	History      time.Duration
	HistoryBytes int64
	// IsChurn, if set, tells the replaced values that go first. See store.Churn.
	IsChurn func(replaced, successor *store.Record) bool
	// KeepGarbage leaves undone the deleting, the counting and the signing that a cluster's controller manager does.
	KeepGarbage bool
	// Extend, if set, returns further controllers for each term of the lead.
	Extend func(Runner) Extension
}

// Store is what the controllers together need of a store. They write only through the verbs.
type Store interface {
	store.Leader
	store.Compactor
	fieldindex.Store
	searcher
	collectionLister
	ownership
}

// controller is one kind of background work that the leader does. It lives for one term of the lead.
type controller interface {
	// start has the work found that is already in the store. It must not block.
	start()
	// observe queues the work that a change calls for. It must not block, and may be called before start.
	observe(change *storage.Object)
}

// Manager runs the controllers while its server has the store's lead.
type Manager struct {
	config Config
	// runner is for the work that every server does for itself, whether it leads or not.
	runner  *runner
	janitor *janitor
	// term is nil while another server leads.
	term atomic.Pointer[term]
}

// term is one unbroken stretch in which a server leads and sees every change.
// Each has new controllers, so none carries over what it knew before changes were missed.
type term struct {
	runner      *runner
	controllers []controller
	end         context.CancelFunc
}

// New returns a manager, which has to be subscribed to the feed. Run must be called, as it frees what New takes.
func New(config Config) *Manager {
	m := &Manager{config: config, runner: newRunner(context.Background(), config)}
	m.janitor = newJanitor(m.runner, config, m.Leads)
	return m
}

// Run works until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	defer m.runner.stop()
	m.janitor.start()
	for ctx.Err() == nil {
		err := panics.Catch(func() error { return m.lead(ctx) })
		if err == nil || ctx.Err() != nil {
			continue
		}
		m.runner.warn("cannot take the lead; will try again", "error", err)
		select {
		case <-m.config.Clock.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// lead waits for the lead, and runs the controllers until it is lost.
// A write may outlast the lead, which does no harm, as every write has its conditions.
func (m *Manager) lead(ctx context.Context) error {
	lost, err := m.config.Store.Lead(ctx)
	if err != nil {
		return err
	}
	for leading := true; leading && ctx.Err() == nil; {
		leading = m.serveTerm(ctx, lost)
	}
	return nil
}

// serveTerm runs one set of controllers, and reports whether the server still leads afterwards.
func (m *Manager) serveTerm(ctx context.Context, lost <-chan struct{}) (leading bool) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	current := &term{runner: newRunner(ctx, m.config), end: end}
	defer current.runner.stop()
	current.controllers = newControllers(current.runner, m.config)

	// The controllers observe before they search the store, so that no change falls between the two.
	m.term.Store(current)
	defer m.term.Store(nil)
	for _, each := range current.controllers {
		each.start()
	}
	select {
	case <-lost:
		return false
	case <-ctx.Done():
		return true
	}
}

func newControllers(r *runner, config Config) []controller {
	api := client{views: config.Cache, catalog: config.Catalog, verbs: config.Resources}
	find := finder{store: config.Store, views: config.Cache}
	controllers := []controller{
		newCompactor(r, config),
		newExpirer(r, find, config.Resources, config.period()),
		newNameReviewer(r, api),
		newLeftoverPurger(r, api, config.Store, config.Cache),
		newRoleAggregator(r, api),
		newIndexer(r, api, config.Store, config.Cache.WindowStart),
		newUnreadableRemover(r, api, find, config),
	}
	if config.Extend != nil {
		controllers = append(controllers, extension{config.Extend(Runner{r})})
	}
	if config.KeepGarbage {
		return append(controllers, newCRDFinalizer(r, api, find, nil))
	}
	if config.Users != nil {
		controllers = append(controllers, newSigner(r, api, config.Users))
	}
	garbage := newCollector(r, api, find, config.Store)
	return append(controllers,
		garbage,
		newCRDFinalizer(r, api, find, garbage),
		newOwnerFinalizer(r, api, find, garbage),
		newNamespaceFinalizer(r, api, find, config.Store),
		newVolumeProtector(r, api, find, config.Cache),
		newAttributesClassProtector(r, api, find),
		newQuotaCounter(r, api, config.Quotas),
	)
}

// period is how often the work is done that the passing of time calls for.
func (c Config) period() time.Duration { return min(c.WatchWindow/5, time.Minute) }

// Apply implements feed.Subscriber.
func (m *Manager) Apply(events []*feed.Event) {
	current := m.term.Load()
	for _, event := range events {
		m.janitor.observe(event.Object)
		if current != nil {
			current.observe(event.Object)
		}
	}
}

func (t *term) observe(change *storage.Object) {
	t.runner.wake(change)
	for _, each := range t.controllers {
		each.observe(change)
	}
}

// Reset implements feed.Subscriber. It starts a new term, whose controllers find in the store what was missed.
func (m *Manager) Reset(int64) {
	m.janitor.refreshes.trigger()
	if current := m.term.Load(); current != nil {
		current.end()
	}
}
