# Alerts for servers that are scraped by a job with "stockade" in its name.
# A critical one means that buyers get no answers. alerts_test.yaml tests each.
groups:
  - name: stockade
    rules:
      - alert: StockadeMissing
        expr: absent(stockade_redis_up) or max by (job, namespace) (up{job=~".*stockade.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server reports. All are down, or Prometheus's token is wrong.

      - alert: StockadeInstanceDown
        expr: up{job=~".*stockade.*"} == 0 and on (job, namespace) up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. The others go on."

      - alert: StockadeStoreDown
        expr: max by (job, namespace, cause) (stockade_health{state="down"})
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Redis or the ledger fails: {{ $labels.cause }}. Run stockade doctor."

      # A store's failure would otherwise raise this for every sale.
      - alert: StockadeSaleDown
        expr: |
          max by (job, namespace, sale, cause) (stockade_sale_health{state="down"})
          unless on (job, namespace) stockade_health{state="down"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.sale }} takes no orders: {{ $labels.cause }}. Run stockade sale show."

      # Refusals, such as sold_out, are answers and do not count.
      - alert: StockadeOrdersFailing
        expr: |
          sum by (job, namespace) (rate(stockade_orders_total{outcome=~"unavailable|overloaded|outcome_unknown"}[2m]))
          / sum by (job, namespace) (rate(stockade_orders_total[2m])) > 0.01
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of orders fail."

      - alert: StockadeRequestsFailing
        expr: |
          sum by (job, namespace, route) (
            rate(stockade_http_requests_total{code=~"unavailable|overloaded|outcome_unknown", route!~"order|readyz"}[2m])
          ) / sum by (job, namespace, route) (rate(stockade_http_requests_total[2m])) > 0.01
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.route }} fail."

      - alert: StockadeOrdersSlow
        expr: |
          histogram_quantile(0.99, sum by (job, namespace, le) (rate(stockade_http_request_duration_seconds_bucket{route="order"}[5m]))) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: One order in a hundred takes over half a second. Look at the database first.

      - alert: StockadeLedgerLagging
        expr: max by (job, namespace) (stockade_ledger_lag_seconds) > 30
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Events wait over 30 s for SQL. A write-behind sale loses them if Redis does.

      - alert: StockadeSalesRebuilt
        expr: count by (job, namespace) (max by (job, namespace, sale) (increase(stockade_sale_rebuilds_total[10m])) > 0)
        labels: {severity: warning}
        annotations:
          summary: "Sales rebuilt from the ledger: {{ $value }}. Unless someone asked for that, Redis has lost data."

      - alert: StockadeHookFailing
        expr: max by (job, namespace, hook) (stockade_hook_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hook }} keeps failing. stockade doctor names its error and the event."

      - alert: StockadeHookLagging
        expr: max by (job, namespace, hook) (stockade_hook_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hook }} is over five minutes behind."
