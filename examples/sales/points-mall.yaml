# A points mall is a sale with no end. Each order debits the buyer's points.
name: points-mall
items:
  - sku: mug
    stock: 2000
  - sku: headphones
    stock: 50
    per_buyer: 1
