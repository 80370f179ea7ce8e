# Tickets: three types share one hall of 1,200 seats, and a family ticket takes four of them.
name: concert
hold: 10m
max_hold: 1h
ends_at: 2030-06-18T19:00:00+02:00
limits:
  - name: per-buyer
    max: 6
  # An order of early tickets must name its card, as in "keys": {"card": "..."}.
  - name: early-per-card
    max: 2
    by: card
    skus: [early]
items:
  # The hall is stock to draw on, so it has a window that is already over: nobody can order it.
  - sku: hall
    stock: 1200
    ends_at: 2000-01-01T00:00:00Z
  - sku: early
    stock: 200
    uses: [{sku: hall, quantity: 1}]
  - sku: standard
    stock: 1200
    uses: [{sku: hall, quantity: 1}]
  - sku: family
    stock: 100
    uses: [{sku: hall, quantity: 4}]
