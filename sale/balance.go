package sale

import (
	"cmp"
	"context"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// Grant adds to one of a buyer's balances, or withdraws from it.
func (s *Sales) Grant(ctx context.Context, sale string, grant Grant) (granted Granted, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.grant", sale)
	defer op.End(&err)
	err = cmp.Or(checkOrderKey(grant.Buyer, grant.ID), checkBalanceName(grant.Balance), checkDelta("the amount", grant.Amount, maxAmount))
	if err != nil {
		return granted, err
	}
	t := terms{credits: []Amount{{Balance: grant.Balance, Amount: grant.Amount}}}
	if grant.Amount < 0 {
		t = terms{debits: []Amount{{Balance: grant.Balance, Amount: -grant.Amount}}}
	}
	ans, err := s.do(ctx, sale, &shard.Request{Action: shard.Grant, Buyer: grant.Buyer, ID: grant.ID, First: t.encode()}, smallCart)
	if err == nil {
		granted.Amount, granted.Replayed, err = s.numberIn(ans)
	}
	return granted, err
}

// Balances returns a buyer's balances, sorted by name. One that is not listed is zero.
func (s *Sales) Balances(ctx context.Context, sale, buyer string) (balances []Amount, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.balances", sale)
	defer op.End(&err)
	if err := checkName("the buyer", buyer); err != nil {
		return nil, err
	}
	err = s.with(ctx, sale, func(v *shard.Sale) error {
		ans, err := v.ShardOf(buyer).ReadSwept(ctx, shard.Durable, codec.PrefixBalances+buyer)
		if err != nil {
			return err
		}
		values := ans.Values()
		rows, err := codec.DecodeBalances(buyer, values.Text())
		for _, row := range rows {
			balances = append(balances, Amount{Balance: row.Name, Amount: row.Amount})
		}
		return problem.Damaged(err)
	})
	return balances, err
}
