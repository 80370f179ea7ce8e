package metrics

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/sale"
)

// Collector has the metrics that are not about HTTP. Package stockadeprom exports it.
type Collector struct {
	batchErrors               *prometheus.CounterVec
	batchSizes, batchDuration *prometheus.HistogramVec
	traffic                   sync.Map // a sale's name to its *traffic
	monitor                   atomic.Pointer[health.Monitor]
}

// NewCollector returns a Collector that watches no sales yet.
func NewCollector() *Collector {
	return &Collector{
		batchSizes:    histogram("stockade_batch_size", "Calls in one script call.", prometheus.ExponentialBuckets(1, 2, 11), "op"),
		batchDuration: histogram("stockade_batch_duration_seconds", "Round trip of a script call.", latencyBuckets, "op"),
		batchErrors:   counter("stockade_batch_errors_total", "Script calls that failed, whether or not a retry followed.", "op"),
	}
}

// OnBatch is for stockade.Config.
func (c *Collector) OnBatch(op string, calls int, took time.Duration, err error) {
	c.batchSizes.WithLabelValues(op).Observe(float64(calls))
	c.batchDuration.WithLabelValues(op).Observe(took.Seconds())
	if err != nil {
		c.batchErrors.WithLabelValues(op).Inc()
	}
}

// Watch adds the health and the counts of sales, and returns the monitor that reads them.
func (c *Collector) Watch(sales *sale.Sales) *health.Monitor {
	monitor := health.NewMonitor(sales, &c.traffic)
	c.monitor.Store(monitor)
	return monitor
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	c.batchSizes.Describe(out)
	c.batchDuration.Describe(out)
	c.batchErrors.Describe(out)
	for _, desc := range descriptions {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	if monitor := c.monitor.Load(); monitor != nil {
		samples(out).survey(monitor.Survey())
	}
	for name := range c.traffic.Range {
		for outcome, count := range c.Traffic(name.(string)).Outcomes {
			samples(out).counter(ordersDesc, count, name.(string), outcome)
		}
	}
	c.batchSizes.Collect(out)
	c.batchDuration.Collect(out)
	c.batchErrors.Collect(out)
}
