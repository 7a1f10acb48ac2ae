package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi"
	cachedopenapi "k8s.io/client-go/openapi/cached"
	"k8s.io/client-go/restmapper"

	"github.com/coracle/coracle/internal/lazy"
)

const (
	maxAge = 30 * time.Second
	// refreshTimeout bounds a refresh for the methods that take no context.
	refreshTimeout = 30 * time.Second
)

// snapshot is the result of one discovery. It does not change.
type snapshot struct {
	// number counts refreshes as they begin; epoch is the cache's at that time.
	number, epoch int64
	taken         time.Time

	groups    []*metav1.APIGroup
	resources []*metav1.APIResourceList
	failed    map[schema.GroupVersion]error
	mapper    meta.RESTMapperWithContext
	openAPIV2 *lazy.Value[openapiv2.Document]
	openAPIV3 openapi.Client
}

// discoveryCache decides when to ask the server again.
type discoveryCache struct {
	server *discovery.DiscoveryClient

	latest         atomic.Pointer[snapshot]
	begun          atomic.Int64
	epoch          atomic.Int64
	refreshing     *semaphore.Weighted
	refreshLimiter refreshLimiter
}

func newDiscoveryCache() *discoveryCache {
	return &discoveryCache{refreshing: semaphore.NewWeighted(1)}
}

func (d *discoveryCache) invalidate() { d.epoch.Add(1) }

// fresh returns the latest snapshot, or nil if a refresh is due.
func (d *discoveryCache) fresh() *snapshot {
	if s := d.latest.Load(); s != nil && s.epoch == d.epoch.Load() && time.Since(s.taken) < maxAge {
		return s
	}
	return nil
}

func (d *discoveryCache) current(ctx context.Context) (*snapshot, error) {
	if s := d.fresh(); s != nil {
		return s, nil
	}
	asked := d.begun.Load()
	if err := d.refreshing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer d.refreshing.Release(1)
	latest := d.latest.Load()
	if latest != nil && (latest.number > asked || d.fresh() != nil) {
		return latest, nil
	}
	s, err := d.refresh(ctx)
	// If a refresh of a merely old snapshot fails, use that snapshot: the request may not need a newer one.
	if err != nil && ctx.Err() == nil && latest != nil && latest.epoch == d.epoch.Load() {
		return latest, nil
	}
	return s, err
}

// lookUp runs find on the cache. If that misses, it runs it on a discovery that began after the call
// did, if the rate limit allows one.
func lookUp[T any](
	ctx context.Context, d *discoveryCache, subject string, find func(*snapshot) (T, error), isMiss func(error) bool,
) (T, error) {
	var none T
	asked := d.begun.Load()
	s, err := d.current(ctx)
	if err != nil {
		return none, err
	}
	found, err := find(s)
	if !isMiss(err) || s.number > asked {
		return found, err
	}
	if err := d.refreshing.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer d.refreshing.Release(1)
	if latest := d.latest.Load(); latest != s {
		if found, err = find(latest); !isMiss(err) || latest.number > asked {
			return found, err
		}
	}
	if !d.refreshLimiter.allows(subject) {
		return found, err
	}
	if s, err = d.refresh(ctx); err == nil {
		found, err = find(s)
	}
	if err != nil {
		d.refreshLimiter.charge(subject)
	}
	return found, err
}

func (d *discoveryCache) refresh(ctx context.Context) (*snapshot, error) {
	bounded, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	s := &snapshot{number: d.begun.Add(1), epoch: d.epoch.Load()}
	var err error
	s.groups, s.resources, err = discovery.ServerGroupsAndResourcesWithContext(bounded, d.server)
	var partial bool
	if s.failed, partial = discovery.GroupDiscoveryFailedErrorGroups(err); err != nil && !partial {
		return nil, err
	}
	// A refresh that was cancelled must not be cached, or its groups would look broken to every caller.
	if partial && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	source := snapshotLists{DiscoveryInterfaceWithContext: d.server, snapshot: s}
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, source)
	if err != nil {
		return nil, err
	}
	s.mapper = restmapper.NewShortcutExpanderWithContext(restmapper.NewDiscoveryRESTMapperWithContext(groups),
		source, nil)
	s.openAPIV2, s.openAPIV3 = lazy.New(d.server.OpenAPISchema), cachedopenapi.NewClient(d.server.OpenAPIV3())
	s.taken = time.Now()
	d.latest.Store(s)
	return s, nil
}

// snapshotLists is what client-go's mappers read a snapshot through.
type snapshotLists struct {
	discovery.DiscoveryInterfaceWithContext
	snapshot *snapshot
}

func (l snapshotLists) ServerGroupsAndResourcesWithContext(
	context.Context,
) ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	return l.snapshot.groups, l.snapshot.resources, nil
}

// refreshLimiter rate-limits the refreshes that find nothing: for each subject, so that
// one missing kind does not use up the share of others, and for all together.
type refreshLimiter struct {
	mu   sync.Mutex
	all  *rate.Limiter
	each map[string]*rate.Limiter
}

const (
	subjectBurst, subjectRate = 3, 1
	totalBurst, totalRate     = 10, 2
)

func (r *refreshLimiter) allows(subject string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return (r.all == nil || r.all.Tokens() >= 1) && (r.each[subject] == nil || r.each[subject].Tokens() >= 1)
}

func (r *refreshLimiter) charge(subject string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.all == nil {
		r.all, r.each = rate.NewLimiter(totalRate, totalBurst), map[string]*rate.Limiter{}
	}
	for other, limiter := range r.each {
		if limiter.Tokens() >= subjectBurst {
			delete(r.each, other)
		}
	}
	if r.each[subject] == nil {
		r.each[subject] = rate.NewLimiter(subjectRate, subjectBurst)
	}
	r.all.Allow()
	r.each[subject].Allow()
}

func (r *refreshLimiter) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all, r.each = nil, nil
}
