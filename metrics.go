package coracle

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/controller"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// scrapeTimeout bounds the questions to the store, so that a scrape is answered while that is away.
const scrapeTimeout = 2 * time.Second

// stateMetrics reads the state of a server's parts at each scrape, and costs nothing in between.
type stateMetrics struct {
	store       store.Store
	cache       *view.Cache
	controllers *controller.Manager
	recorder    *audit.Recorder
}

// samples takes the metrics of one scrape.
type samples chan<- prometheus.Metric

// add takes the labels as pairs of a name and a value.
func (s samples) add(kind prometheus.ValueType, name, help string, value int64, pairs ...string) {
	labels := prometheus.Labels{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	// Only a label that is no UTF-8 fails, as the name of a damaged collection may be.
	if metric, err := prometheus.NewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, float64(value)); err == nil {
		s <- metric
	}
}

func (s samples) gauge(name, help string, value int64, pairs ...string) {
	s.add(prometheus.GaugeValue, name, help, value, pairs...)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// Describe implements prometheus.Collector. It describes nothing, as the series come and go.
func (stateMetrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m stateMetrics) Collect(out chan<- prometheus.Metric) {
	s := samples(out)
	s.gauge("coracle_cache_bytes", "Memory that cached objects take.", m.cache.Bytes())
	s.gauge("coracle_cache_limit_bytes", "The most that they may take.", m.cache.Budget())
	s.gauge("coracle_cache_collections", "Kinds whose objects are in memory.", int64(m.cache.Residents()))
	s.gauge("coracle_leader", "1 if this server runs the background work.", oneIf(m.controllers.Leads()))
	for purpose, depth := range m.controllers.QueueDepths() {
		name := strings.NewReplacer(" ", "_", "'", "").Replace(strings.ToLower(purpose))
		s.gauge("workqueue_depth", "Background work that waits for its turn.", int64(depth), "name", name)
	}
	s.gauge("coracle_trace_readers", "Clients that follow the trace.", m.recorder.Readers())
	if log := m.recorder.Log; log != nil {
		logged, lost := log.Counts()
		s.add(prometheus.CounterValue, "apiserver_audit_event_total", "Events that the audit log has taken.", logged)
		s.add(prometheus.CounterValue, "apiserver_audit_error_total", "Events that it has dropped.", lost, "plugin", "log")
		s.gauge("coracle_audit_log_failing", "1 while the audit log cannot be written.", oneIf(log.Failing()))
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s.gauge("coracle_store_up", "1 if the store has answered this scrape in full.", oneIf(m.collectStore(ctx, s) == nil))
}

func (m stateMetrics) collectStore(ctx context.Context, s samples) error {
	reach, err := m.store.Reach(ctx)
	if err != nil {
		return err
	}
	s.gauge("coracle_history_bytes", "Size of the earlier states that are kept.", reach.Bytes)
	collections, err := m.store.Tallies(ctx)
	if err != nil {
		return err
	}
	// The objects of a deleted CRD share their resource with those of its successor, until they are purged.
	tallies := map[string]store.Tally{}
	for collection, counted := range collections {
		sum := tallies[collection.Resource]
		tallies[collection.Resource] = store.Tally{Objects: sum.Objects + counted.Objects, Bytes: sum.Bytes + counted.Bytes}
	}
	for resource, tally := range tallies {
		of := schema.ParseGroupResource(resource)
		s.gauge("apiserver_storage_objects", "Stored objects.", tally.Objects, "resource", resource)
		s.gauge("apiserver_resource_objects", "Stored objects.", tally.Objects, "group", of.Group, "resource", of.Resource)
		s.gauge("coracle_resource_bytes", "About their size.", tally.Bytes, "group", of.Group, "resource", of.Resource)
	}
	return nil
}
