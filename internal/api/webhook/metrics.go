package webhook

import (
	"context"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/trace"
)

// maxMeasuredWebhooks bounds the series. Past it they all start again, which drops those of deleted webhooks.
const maxMeasuredWebhooks = 500

// metrics times the calls to webhooks. Those of admission also bear kube-apiserver's name and labels.
type metrics struct {
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec

	mu    sync.Mutex
	names map[string]bool
}

func newMetrics() *metrics {
	return &metrics{
		names: map[string]bool{},
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "coracle_webhook_calls_total", Help: "Calls to admission and conversion webhooks.",
		}, []string{"name", "type", "outcome"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "apiserver_admission_webhook_admission_duration_seconds", Help: "Time that admission webhooks take.",
			Buckets: []float64{0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 25},
		}, []string{"name", "type", "operation", "rejected"}),
	}
}

// Collectors returns the metrics of the calls.
func (c *Caller) Collectors() []prometheus.Collector {
	return []prometheus.Collector{c.metrics().calls, c.metrics().durations}
}

// Observe adds a call to the metrics and to its request's record. The operation is empty for a conversion.
func (c *Caller) Observe(ctx context.Context, call trace.WebhookCall, operation string) {
	audit.From(ctx).Called(call)
	m := c.metrics()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.names[call.Name] && len(m.names) == maxMeasuredWebhooks {
		clear(m.names)
		m.calls.Reset()
		m.durations.Reset()
	}
	m.names[call.Name] = true
	m.calls.WithLabelValues(call.Name, call.Type, string(call.Outcome)).Inc()
	if operation == "" {
		return
	}
	stage := "validating"
	if call.Type == "mutating" {
		stage = "admit"
	}
	rejected := call.Outcome == trace.Denied || call.Outcome == trace.Failed
	m.durations.WithLabelValues(call.Name, stage, operation, strconv.FormatBool(rejected)).Observe(call.Duration.Seconds())
}
