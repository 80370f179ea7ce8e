// Package metrics measures a server, for Prometheus and for the console. No
// label takes a buyer or a key.
package metrics

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var latencyBuckets = []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15}

// Metrics is safe for concurrent use.
type Metrics struct {
	registry                           *prometheus.Registry
	requests, batchErrors              *prometheus.CounterVec
	latency, batchSizes, batchDuration *prometheus.HistogramVec
	traffic                            sync.Map // a sale's name to its *traffic
}

// New returns Metrics with a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, label string) *prometheus.HistogramVec {
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	return &Metrics{
		registry:      registry,
		requests:      counter("stockade_http_requests_total", "Answers, by route and code.", "route", "code"),
		latency:       histogram("stockade_http_request_duration_seconds", "Time to answer a request.", latencyBuckets, "route"),
		batchSizes:    histogram("stockade_batch_size", "Calls in one script call.", prometheus.ExponentialBuckets(1, 2, 11), "op"),
		batchDuration: histogram("stockade_batch_duration_seconds", "Round trip of a script call.", latencyBuckets, "op"),
		batchErrors:   counter("stockade_batch_errors_total", "Script calls that failed, whether or not a retry followed.", "op"),
	}
}

// WatchLoad adds gauges that read the server's own counts.
func (m *Metrics) WatchLoad(connections, requests func() int64) {
	watch := func(name, help string, read func() int64) {
		promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	watch("stockade_http_connections", "Open connections.", connections)
	watch("stockade_http_requests_in_flight", "Requests in progress, those that wait for a lock included.", requests)
}

// OnBatch is for stockade.Config.
func (m *Metrics) OnBatch(op string, calls int, took time.Duration, err error) {
	m.batchSizes.WithLabelValues(op).Observe(float64(calls))
	m.batchDuration.WithLabelValues(op).Observe(took.Seconds())
	if err != nil {
		m.batchErrors.WithLabelValues(op).Inc()
	}
}

// Route returns the function that records the answers of one route.
func (m *Metrics) Route(name string) func(code string, took time.Duration) {
	// A route that is never used adds no series.
	latency := sync.OnceValue(func() prometheus.Observer { return m.latency.WithLabelValues(name) })
	done := sync.OnceValue(func() prometheus.Counter { return m.requests.WithLabelValues(name, "ok") })
	return func(code string, took time.Duration) {
		if code == "ok" {
			done().Inc()
		} else {
			m.requests.WithLabelValues(name, code).Inc()
		}
		latency().Observe(took.Seconds())
	}
}

// Handler serves the metrics, with those of the sales in the latest survey.
func (m *Metrics) Handler(latest func() Survey) http.Handler {
	m.registry.MustRegister(saleCollector{metrics: m, latest: latest})
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
