package httpapi

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/api/catalog"
)

// seriesKey is the labels of a request. Only what is served becomes a label, so that no client can make up series.
type seriesKey struct {
	schema.GroupVersionResource
	verb, subresource string
	code              int
}

// labels returns the values for apiserver_request_total. The duration has all but the last.
func (k seriesKey) labels() []string {
	return []string{strings.ToUpper(k.verb), k.Group, k.Version, k.Resource, k.subresource, strconv.Itoa(k.code)}
}

type series struct {
	count prometheus.Counter
	// duration is nil for a watch.
	duration prometheus.Observer
}

// requestSeries counts and times requests, and drops the series of kinds that are no longer served.
type requestSeries struct {
	counts    *prometheus.CounterVec
	durations *prometheus.HistogramVec
	catalog   *catalog.Catalog

	mu    sync.Mutex
	known map[seriesKey]series
	// pruned is the size of known after the last prune.
	pruned int
}

func newRequestSeries(kinds *catalog.Catalog) *requestSeries {
	labels := []string{"verb", "group", "version", "resource", "subresource", "code"}
	return &requestSeries{
		catalog: kinds, known: map[seriesKey]series{},
		counts: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "apiserver_request_total", Help: "Requests answered."}, labels),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "apiserver_request_duration_seconds", Help: "Time to answer requests other than watches.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, labels[:len(labels)-1]),
	}
}

func (r *requestSeries) observe(x *exchange, began time.Time) {
	key := seriesKey{code: x.code}
	if t := x.target; x.routed {
		key.GroupVersionResource = schema.GroupVersionResource{Group: t.group, Version: t.version, Resource: t.resource}
		key.verb, key.subresource = t.verb, t.subresource
	}
	found := r.find(key)
	found.count.Inc()
	if found.duration != nil {
		found.duration.Observe(time.Since(began).Seconds())
	}
}

func (r *requestSeries) find(key seriesKey) series {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found, has := r.known[key]; has {
		return found
	}
	// A server that nobody scrapes prunes whenever the series have doubled, at a constant cost for each.
	if len(r.known) > 2*r.pruned {
		r.pruneLocked()
	}
	// The key's strings are parts of a URL, which may be long.
	for _, part := range []*string{&key.Group, &key.Version, &key.Resource, &key.subresource} {
		*part = strings.Clone(*part)
	}
	labels := key.labels()
	made := series{count: r.counts.WithLabelValues(labels...)}
	if key.verb != "watch" {
		made.duration = r.durations.WithLabelValues(labels[:len(labels)-1]...)
	}
	r.known[key] = made
	return made
}

func (r *requestSeries) prune() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pruneLocked()
}

func (r *requestSeries) pruneLocked() {
	kinds := r.catalog.Latest()
	for key := range r.known {
		if key.Resource == "" || kinds.Route(key.GroupVersionResource) != nil {
			continue
		}
		labels := key.labels()
		r.counts.DeleteLabelValues(labels...)
		r.durations.DeleteLabelValues(labels[:len(labels)-1]...)
		delete(r.known, key)
	}
	r.pruned = len(r.known)
}
