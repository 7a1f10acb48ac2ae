package httpapi

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/api/catalog"
)

// seriesKey is the labels of a request. Only what is served becomes a label, so that no client can make up series.
type seriesKey struct {
	schema.GroupVersionResource
	verb, subresource string
	code              int
	// scope is cluster, namespace or resource.
	scope         string
	apply, dryRun bool
}

// labels returns the values of the labels that every series has. The duration has all but the last.
func (k seriesKey) labels() []string {
	return []string{strings.ToUpper(k.verb), k.Group, k.Version, k.Resource, k.subresource, strconv.Itoa(k.code)}
}

// referenceLabels returns the values with which kube-apiserver counts the request.
func (k seriesKey) referenceLabels() []string {
	labels := k.labels()
	switch {
	case k.apply:
		labels[0] = "APPLY"
	case k.verb == "create":
		labels[0] = "POST"
	case k.verb == "update":
		labels[0] = "PUT"
	case k.verb == "deletecollection":
		labels[0] = "DELETE"
	}
	dryRun := ""
	if k.dryRun {
		dryRun = "All"
	}
	return append(labels, "apiserver", k.scope, dryRun)
}

type series struct {
	// counts has a second counter if kube-apiserver has another name for the verb.
	counts []prometheus.Counter
	// duration is nil for a watch.
	duration prometheus.Observer
}

// requestSeries counts and times requests, and drops the series of kinds that are no longer served.
type requestSeries struct {
	// counts and countsByVerb are one metric. The second has the API's verbs, such
	// as CREATE, where kube-apiserver's label is the HTTP method.
	counts, countsByVerb *prometheus.CounterVec
	durations            *prometheus.HistogramVec
	catalog              *catalog.Catalog

	mu    sync.Mutex
	known map[seriesKey]series
	// pruned is the size of known after the last prune.
	pruned int
}

func newRequestSeries(kinds *catalog.Catalog) *requestSeries {
	labels := []string{"verb", "group", "version", "resource", "subresource", "code"}
	total := prometheus.CounterOpts{Name: "apiserver_request_total", Help: "Requests answered."}
	return &requestSeries{
		catalog: kinds, known: map[seriesKey]series{},
		counts:       prometheus.NewCounterVec(total, slices.Concat(labels, []string{"component", "scope", "dry_run"})),
		countsByVerb: prometheus.NewCounterVec(total, labels),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "apiserver_request_duration_seconds", Help: "Time to answer requests other than watches.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, labels[:len(labels)-1]),
	}
}

// Describe implements prometheus.Collector. It describes nothing, as a
// registry accepts two sets of labels under one name only from such a collector.
func (*requestSeries) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (r *requestSeries) Collect(metrics chan<- prometheus.Metric) {
	r.counts.Collect(metrics)
	r.countsByVerb.Collect(metrics)
	r.durations.Collect(metrics)
}

func scopeOf(t target) string {
	switch {
	case t.name != "" || t.selectedName != "" || t.verb == "create":
		return "resource"
	case t.namespace != "":
		return "namespace"
	}
	return "cluster"
}

func (r *requestSeries) observe(x *exchange, began time.Time) {
	key := seriesKey{code: x.code}
	if t := x.target; x.routed {
		key.GroupVersionResource = schema.GroupVersionResource{Group: t.group, Version: t.version, Resource: t.resource}
		key.verb, key.subresource = t.verb, t.subresource
		key.scope = scopeOf(t)
		key.apply = t.verb == "patch" && strings.HasPrefix(x.in.Header.Get("Content-Type"), string(types.ApplyYAMLPatchType))
		key.dryRun = strings.Contains(x.in.URL.RawQuery, "dryRun=All")
	}
	found := r.find(key)
	for _, count := range found.counts {
		count.Inc()
	}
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
	labels, reference := key.labels(), key.referenceLabels()
	made := series{counts: []prometheus.Counter{r.counts.WithLabelValues(reference...)}}
	if labels[0] != reference[0] {
		made.counts = append(made.counts, r.countsByVerb.WithLabelValues(labels...))
	}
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
		r.counts.DeleteLabelValues(key.referenceLabels()...)
		r.countsByVerb.DeleteLabelValues(labels...)
		r.durations.DeleteLabelValues(labels[:len(labels)-1]...)
		delete(r.known, key)
	}
	r.pruned = len(r.known)
}
