# A flash sale: an order holds its stock for 15 minutes, until it is confirmed.
name: flash
hold: 15m
per_buyer: 3
items:
  - sku: phone
    stock: 100
    per_buyer: 1
  - sku: charger
    stock: 500
