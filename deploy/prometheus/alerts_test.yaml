# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 30s

tests:
  - name: a sold-out crowd, a failed probe and a short failover raise nothing
    interval: 30s
    input_series:
      - {series: 'up{job="stockade", instance="a"}', values: 1x40}
      - {series: 'up{job="other", instance="b"}', values: 0x40}
      - {series: 'stockade_redis_up{job="stockade"}', values: 1 1 0 1x37}
      - {series: 'stockade_health{job="stockade", state="down", cause="redis_down"}', values: _ _ 1 stale}
      - {series: 'stockade_sale_health{job="stockade", sale="618", state="degraded", cause="hook_lagging"}', values: 1x40}
      - {series: 'stockade_orders_total{job="stockade", outcome="sold_out"}', values: 0+1000x40}
      - {series: 'stockade_orders_total{job="stockade", outcome="unavailable"}', values: 0 0 500x38}
      - {series: 'stockade_http_requests_total{job="stockade", route="readyz", code="unavailable"}', values: 0+1x40}
      - {series: 'stockade_http_requests_total{job="stockade", route="take", code="rate_limited"}', values: 0+99x40}
      - {series: 'stockade_http_request_duration_seconds_bucket{job="stockade", route="order", le="0.5"}', values: 0+999x40}
      - {series: 'stockade_http_request_duration_seconds_bucket{job="stockade", route="order", le="1"}', values: 0+1000x40}
      - {series: 'stockade_http_request_duration_seconds_bucket{job="stockade", route="order", le="+Inf"}', values: 0+1000x40}
      - {series: 'stockade_ledger_lag_seconds{job="stockade", sale="618"}', values: 2x40}
      - {series: 'stockade_sale_rebuilds_total{job="stockade", sale="618"}', values: 3x40}
      - {series: 'stockade_hook_failing{job="stockade", sale="618", hook="erp"}', values: 0 1 1 0x37}
      - {series: 'stockade_hook_lag_seconds{job="stockade", sale="618", hook="erp"}', values: 10x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}

  - name: nothing is scraped
    alert_rule_test:
      - alertname: StockadeMissing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No server reports. All are down, or Prometheus's token is wrong."}

  - name: one deployment has lost an instance, and another all
    interval: 1m
    input_series:
      - {series: 'stockade_redis_up{job="stockade", namespace="eu", instance="a"}', values: 1x10}
      - {series: 'up{job="stockade", namespace="eu", instance="a"}', values: 1x10}
      - {series: 'up{job="stockade", namespace="eu", instance="b"}', values: 0x10}
      - {series: 'up{job="stockade", namespace="us", instance="c"}', values: 0x10}
    alert_rule_test:
      - alertname: StockadeMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: stockade, namespace: us}
            exp_annotations: {summary: "No server reports. All are down, or Prometheus's token is wrong."}
      - alertname: StockadeInstanceDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: stockade, namespace: eu, instance: b}
            exp_annotations: {summary: b does not answer. The others go on.}

  - name: a full Redis is one alert, and a sale that stays down after it is another
    interval: 1m
    input_series:
      - {series: 'stockade_health{job="stockade", instance="a", state="down", cause="out_of_memory"}', values: 1x3 stale}
      - {series: 'stockade_health{job="stockade", instance="b", state="down", cause="out_of_memory"}', values: 1x3 stale}
      - {series: 'stockade_sale_health{job="stockade", sale="618", state="down", cause="halted"}', values: 1x10}
    alert_rule_test:
      - alertname: StockadeStoreDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: stockade, cause: out_of_memory}
            exp_annotations: {summary: "Redis or the ledger fails: out_of_memory. Run stockade doctor."}
      - {alertname: StockadeSaleDown, eval_time: 2m, exp_alerts: []}
      - alertname: StockadeSaleDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: stockade, sale: "618", cause: halted}
            exp_annotations: {summary: "618 takes no orders: halted. Run stockade sale show."}

  - name: calls fail or are slow
    interval: 30s
    input_series:
      - {series: 'stockade_orders_total{job="stockade", outcome="accepted"}', values: 0+95x20}
      - {series: 'stockade_orders_total{job="stockade", outcome="outcome_unknown"}', values: 0+5x20}
      - {series: 'stockade_http_requests_total{job="stockade", route="confirm", code="ok"}', values: 0+50x20}
      - {series: 'stockade_http_requests_total{job="stockade", route="confirm", code="overloaded"}', values: 0+50x20}
      - {series: 'stockade_http_request_duration_seconds_bucket{job="stockade", route="order", le="0.5"}', values: 0+90x20}
      - {series: 'stockade_http_request_duration_seconds_bucket{job="stockade", route="order", le="1"}', values: 0+100x20}
      - {series: 'stockade_http_request_duration_seconds_bucket{job="stockade", route="order", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - alertname: StockadeOrdersFailing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: stockade}
            exp_annotations: {summary: 5% of orders fail.}
      - alertname: StockadeRequestsFailing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: stockade, route: confirm}
            exp_annotations: {summary: 50% of requests to confirm fail.}
      - alertname: StockadeOrdersSlow
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: stockade}
            exp_annotations: {summary: One order in a hundred takes over half a second. Look at the database first.}

  - name: the ledger and a hook fall behind, and a sale is rebuilt
    interval: 1m
    input_series:
      - {series: 'stockade_ledger_lag_seconds{job="stockade", sale="618"}', values: 0+60x20}
      - {series: 'stockade_sale_rebuilds_total{job="stockade", instance="a", sale="618"}', values: 0 0 1x18}
      - {series: 'stockade_sale_rebuilds_total{job="stockade", instance="b", sale="618"}', values: 0 0 1x18}
      - {series: 'stockade_hook_failing{job="stockade", sale="618", hook="erp"}', values: 1x20}
      - {series: 'stockade_hook_lag_seconds{job="stockade", sale="618", hook="erp"}', values: 0+60x20}
    alert_rule_test:
      - alertname: StockadeLedgerLagging
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: stockade}
            exp_annotations: {summary: Events wait over 30 s for SQL. A write-behind sale loses them if Redis does.}
      - alertname: StockadeSalesRebuilt
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: stockade}
            exp_annotations: {summary: "Sales rebuilt from the ledger: 1. Unless someone asked for that, Redis has lost data."}
      - {alertname: StockadeSalesRebuilt, eval_time: 15m, exp_alerts: []}
      - alertname: StockadeHookFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: stockade, hook: erp}
            exp_annotations: {summary: erp keeps failing. stockade doctor names its error and the event.}
      - alertname: StockadeHookLagging
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: stockade, hook: erp}
            exp_annotations: {summary: erp is over five minutes behind.}
