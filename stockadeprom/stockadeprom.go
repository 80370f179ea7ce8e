// Package stockadeprom gives a Go program the Prometheus metrics of stockade serve, but for those of
// HTTP. So the same alerts and dashboards fit both. No label holds a buyer, a key or a lock's name.
package stockadeprom

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockade-go/stockade/internal/server/metrics"
	"github.com/stockade-go/stockade/sale"
)

// Collector is a prometheus.Collector for one Client. It is safe for concurrent use. For
// several clients in one registry, tell theirs apart with prometheus.WrapRegistererWith.
type Collector struct{ inner *metrics.Collector }

var _ prometheus.Collector = (*Collector)(nil)

// New returns a Collector that is not registered anywhere.
func New() *Collector { return &Collector{metrics.NewCollector()} }

// OnBatch is for stockade.Config. It measures the script calls of every feature.
func (c *Collector) OnBatch(op string, calls int, took time.Duration, err error) {
	c.inner.OnBatch(op, calls, took, err)
}

// OnOrder is for sale.Config. It counts orders by sale and outcome.
func (c *Collector) OnOrder(sale, outcome string) { c.inner.OnOrder(sale, outcome) }

// Watch adds the health of Redis, the ledger and each sale, and the sales' counts. Those
// are read when they are scraped. A second call replaces the first.
func (c *Collector) Watch(sales *sale.Sales) { c.inner.Watch(sales) }

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) { c.inner.Describe(out) }

// Collect implements prometheus.Collector. It answers during an outage too.
func (c *Collector) Collect(out chan<- prometheus.Metric) { c.inner.Collect(out) }
