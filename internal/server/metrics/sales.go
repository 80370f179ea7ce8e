package metrics

import "github.com/prometheus/client_golang/prometheus"

// maxLabelledItems keeps a large catalogue from flooding Prometheus with series.
const maxLabelledItems = 200

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"sale"}, labels...), nil)
}

var (
	ordersDesc     = describe("stockade_orders_total", "Orders answered by this process, by outcome.", "outcome")
	upDesc         = describe("stockade_sale_up", "1 if the sale can be read, and nothing stops its ledger.")
	pausedDesc     = describe("stockade_sale_paused", "1 while the sale is paused.")
	saleUnitsDesc  = describe("stockade_sale_units", "A sale's available, held and sold units.", "state")
	itemUnitsDesc  = describe("stockade_item_units", "An item's available, held and sold units.", "sku", "state")
	lagDesc        = describe("stockade_ledger_lag_seconds", "Age of the oldest event that is not yet in the ledger.")
	backlogDesc    = describe("stockade_ledger_backlog_events", "Events that are not yet in the ledger.")
	rebuildsDesc   = describe("stockade_sale_rebuilds_total", "Times that a shard was rebuilt from the ledger.")
	rebuildingDesc = describe("stockade_sale_rebuilding", "1 while a shard is being rebuilt.")

	hookLagDesc     = describe("stockade_hook_lag_seconds", "Age of the oldest event that a hook or webhook has yet to get.", "hook")
	hookBehindDesc  = describe("stockade_hook_behind_entries", "Log entries that a hook or webhook has yet to get.", "hook")
	hookFailingDesc = describe("stockade_hook_failing", "1 from a hook's or webhook's failure until it gets further.", "hook")
)

type saleCollector struct {
	metrics *Metrics
	latest  func() Survey
}

// Describe is empty, as the series come and go with the sales.
func (saleCollector) Describe(chan<- *prometheus.Desc) {}

func (c saleCollector) Collect(out chan<- prometheus.Metric) {
	counter := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	units := func(desc *prometheus.Desc, u Units, labels ...string) {
		gauge(desc, float64(u.Available), append(labels, "available")...)
		gauge(desc, float64(u.Held), append(labels, "held")...)
		gauge(desc, float64(u.Sold), append(labels, "sold")...)
	}

	sales := c.latest().Sales
	for _, name := range c.metrics.ordered() {
		for outcome, count := range c.metrics.Traffic(name).Outcomes {
			counter(ordersDesc, count, name, outcome)
		}
	}
	for _, state := range sales {
		gauge(upDesc, oneIf(state.Err == nil && state.Health.Err == nil), state.Name)
		if health := state.Health; health != nil {
			gauge(lagDesc, health.Lag.Seconds(), state.Name)
			gauge(backlogDesc, float64(health.Backlog), state.Name)
			gauge(rebuildingDesc, oneIf(health.Rebuilding), state.Name)
			counter(rebuildsDesc, health.Rebuilds, state.Name)
			for _, hook := range health.Hooks {
				gauge(hookLagDesc, hook.Lag.Seconds(), state.Name, hook.Name)
				gauge(hookBehindDesc, float64(hook.Behind), state.Name, hook.Name)
				gauge(hookFailingDesc, oneIf(hook.Failure != ""), state.Name, hook.Name)
			}
		}
		if state.Sale == nil {
			continue
		}
		gauge(pausedDesc, oneIf(state.Sale.Paused), state.Name)
		units(saleUnitsDesc, UnitsOf(state.Sale.Totals), state.Name)
		for _, item := range state.Sale.Items {
			units(itemUnitsDesc, Units{Available: item.Available, Held: item.Held, Sold: item.Sold}, state.Name, item.SKU)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
