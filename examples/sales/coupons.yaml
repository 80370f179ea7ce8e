# Coupons: one of each for a buyer, and two in all. With no hold, a claim is final at once.
name: coupons
per_buyer: 2
starts_at: 2030-06-18T00:00:00+08:00
ends_at: 2030-06-19T00:00:00+08:00
items:
  - sku: 10-off-100
    stock: 50000
    per_buyer: 1
  - sku: free-shipping
    stock: 20000
    per_buyer: 1
  - sku: half-price
    stock: 100
    per_buyer: 1
    starts_at: 2030-06-18T20:00:00+08:00
