# The sale that the Python, PHP and Java programs order from.
name: example
# FCALL cannot wait for SQL. With HTTP alone, leave this out to get `committed`.
durability: write-behind
hold: 15m
items:
  - sku: phone
    stock: 100
    per_buyer: 1
