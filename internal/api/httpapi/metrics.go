package httpapi

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics are one server's own. Those that kube-apiserver has too bear its names.
type metrics struct {
	requests *requestSeries
	watches  prometheus.Gauge
	// handler registers the collectors at the first scrape, which keeps them out of the start.
	handler func() http.Handler
}

func newMetrics(h *Handler) *metrics {
	m := &metrics{
		requests: newRequestSeries(h.Catalog),
		watches:  prometheus.NewGauge(prometheus.GaugeOpts{Name: "coracle_watches", Help: "Open watches."}),
	}
	gauge := func(name, help string, read func() int64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	m.handler = sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(m.requests, m.watches,
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
			gauge("apiserver_current_inflight_requests", "Requests being served, other than watches.", func() int64 {
				seated, _ := h.seats.Load()
				return int64(seated)
			}),
			gauge("apiserver_current_inqueue_requests", "Requests that wait for their user's turn.", func() int64 {
				_, waiting := h.seats.Load()
				return int64(waiting)
			}),
			gauge("coracle_revision", "The latest revision that this server has seen.", h.Resources.Feed.Revision))
		registry.MustRegister(h.Collectors()...)
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	})
	return m
}

func (x *exchange) serveMetrics() {
	x.metrics.requests.prune()
	x.code = http.StatusOK
	x.record.Answering(x.code)
	defer x.limitWrites(x.timeout)()
	x.metrics.handler().ServeHTTP(x.out, x.in)
}
