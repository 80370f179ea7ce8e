package main

import (
	"context"
	"fmt"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/sale"
)

var shopLedgerQueries = totalsQueries{
	orders: "SELECT state, COUNT(*) FROM stockade_orders GROUP BY state",
	taken:  "SELECT sku, stock - available FROM stockade_items",
	spent:  fmt.Sprintf("SELECT buyer, %d - amount FROM stockade_balances", walletFunds),
}

// stockadeFleet connects so many clients, each with a ledger of its own if the deployment has a database.
func stockadeFleet(ctx context.Context, e *env, clients int) (fleet[*sale.Sales], error) {
	return newFleet(e, clients, func(e *env) (*sale.Sales, error) {
		if e.dsn == "" {
			return openSales(e, stockade.Config{}, sale.Config{})
		}
		return openWithLedger(ctx, e)
	})
}

func shopOnStockade(durability sale.Durability, clients int) contender {
	return contender{setup: func(ctx context.Context, e *env) (trial, error) {
		members, err := stockadeFleet(ctx, e, clients)
		if err != nil {
			return trial{}, err
		}
		if err := stockShop(ctx, members[0], durability); err != nil {
			return trial{}, err
		}
		var shopClients fleet[shopClient]
		for _, sales := range members {
			// A process that has been running has met the sale before.
			if _, err := sales.Balances(ctx, benchSale, benchShop().WalletOwners()[0]); err != nil {
				return trial{}, err
			}
			shopClients = append(shopClients, stockadeShopClient(sales))
		}
		stores := []totalsFunc{func(ctx context.Context) (shoptraffic.Totals, error) { return saleTotals(ctx, members[0]) }}
		if durability == sale.Committed {
			// SQL is read first, before a read of the sale can bring it up to date.
			stores = append([]totalsFunc{shopLedgerQueries.on(e)}, stores...)
		}
		return shopTrial(e, shopClients, stores...), nil
	}}
}

func stockShop(ctx context.Context, sales *sale.Sales, durability sale.Durability) error {
	spec := benchShop().Spec(benchSale, plentyOfStock, benchHold)
	spec.Durability = durability
	if _, err := sales.Apply(ctx, spec); err != nil {
		return err
	}
	return fillWallets(ctx, sales, benchShop())
}

func fillWallets(ctx context.Context, sales *sale.Sales, shop *shoptraffic.Shop) error {
	owners := shop.WalletOwners()
	return forEachOrder(ctx, int64(len(owners)), defaultCallers, func(ctx context.Context, i int64) (bool, error) {
		granted, err := sales.Grant(ctx, benchSale, sale.Grant{Buyer: owners[i], ID: "top-up", Balance: shoptraffic.Wallet, Amount: walletFunds})
		return granted.Amount == walletFunds, err
	})
}

func stockadeShopClient(sales *sale.Sales) shopClient {
	return shopClient{
		order: func(ctx context.Context, c shoptraffic.Checkout) (bool, error) {
			order, err := sales.Order(ctx, benchSale, c.Request)
			return order.State == sale.Held && !order.Replayed, err
		},
		settle: func(ctx context.Context, c shoptraffic.Checkout) (bool, error) {
			settle := confirmOrder
			if c.Cancels {
				settle = cancelOrder
			}
			order, err := settle(ctx, sales, c.Request)
			return order.State == c.FinalState() && !order.Replayed, err
		},
	}
}

// saleTotals reads the shop through Stockade's own API.
func saleTotals(ctx context.Context, sales *sale.Sales) (shoptraffic.Totals, error) {
	totals := shoptraffic.NewTotals()
	current, err := sales.Get(ctx, benchSale)
	if err != nil {
		return totals, err
	}
	for _, item := range current.Items {
		if totals.Taken[item.SKU] = item.Sold; item.Held != 0 || item.Available != plentyOfStock-item.Sold {
			return totals, fmt.Errorf("with every order settled, an item stands at %+v", item)
		}
	}

	owners := benchShop().WalletOwners()
	left := make([]int64, len(owners))
	err = forEachOrder(ctx, int64(len(owners)), defaultCallers, func(ctx context.Context, i int64) (bool, error) {
		balances, err := sales.Balances(ctx, benchSale, owners[i])
		for _, balance := range balances {
			left[i] += balance.Amount
		}
		return true, err
	})
	if err != nil {
		return totals, err
	}
	for i, owner := range owners {
		totals.Spent[owner] = walletFunds - left[i]
	}

	return totals, eachOrder(ctx, sales, func(order sale.Order) { totals.Orders[string(order.State)]++ })
}
