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

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func histogram(name, help string, buckets []float64, label string) *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
}

// Metrics are a server's: those of any program, and those of HTTP. They are safe for concurrent use.
type Metrics struct {
	*Collector
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	latency  *prometheus.HistogramVec
}

// New returns Metrics with a registry of their own.
func New() *Metrics {
	m := &Metrics{
		Collector: NewCollector(),
		registry:  prometheus.NewRegistry(),
		requests:  counter("stockade_http_requests_total", "Answers, by route and code.", "route", "code"),
		latency:   histogram("stockade_http_request_duration_seconds", "Time to answer a request.", latencyBuckets, "route"),
	}
	m.registry.MustRegister(m.Collector, m.requests, m.latency, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// WatchLoad adds gauges that read the server's own counts.
func (m *Metrics) WatchLoad(connections, requests func() int64) {
	watch := func(name, help string, read func() int64) {
		promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	watch("stockade_http_connections", "Open connections.", connections)
	watch("stockade_http_requests_in_flight", "Requests in progress, those that wait for a lock included.", requests)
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

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
