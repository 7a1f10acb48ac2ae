package httpapi

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics are one server's own. Those that kube-apiserver has too bear its names.
type metrics struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	watches   prometheus.Gauge
	// handler registers the collectors at the first scrape, which keeps them out of the start.
	handler func() http.Handler
}

func newMetrics(h *Handler) *metrics {
	labels := []string{"verb", "group", "version", "resource", "subresource"}
	m := &metrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "apiserver_request_total", Help: "Requests answered.",
		}, append(labels[:len(labels):len(labels)], "code")),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "apiserver_request_duration_seconds", Help: "Time to answer requests other than watches.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, labels),
		watches: prometheus.NewGauge(prometheus.GaugeOpts{Name: "coracle_watches", Help: "Open watches."}),
	}
	m.handler = sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(m.requests, m.durations, m.watches,
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
			prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "apiserver_current_inflight_requests", Help: "Requests being served, other than watches."},
				func() float64 { return float64(len(h.inFlight)) }),
			prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "coracle_revision", Help: "The latest revision that this server has seen."},
				func() float64 { return float64(h.Resources.Cache.Revision()) }))
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	})
	return m
}

func (m *metrics) observe(x *exchange, began time.Time) {
	// Only what is served becomes a label, so that no client can make up series.
	labels := make([]string, 5, 6)
	if x.routed {
		labels = append(labels[:0], strings.ToUpper(x.target.verb), x.target.group, x.target.version, x.target.resource, x.target.subresource)
	}
	if labels[0] != "WATCH" {
		m.durations.WithLabelValues(labels...).Observe(time.Since(began).Seconds())
	}
	m.requests.WithLabelValues(append(labels, strconv.Itoa(x.code))...).Inc()
}
