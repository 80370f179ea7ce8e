package sale

import (
	"cmp"
	"context"
	"slices"
)

// Grant adds to one of a buyer's balances, or withdraws from it.
func (s *Sales) Grant(ctx context.Context, sale string, grant Grant) (granted Granted, err error) {
	err = cmp.Or(checkOrderKey(grant.Buyer, grant.ID), checkBalanceName(grant.Balance), checkDelta("the amount", grant.Amount, maxAmount))
	if err != nil {
		return granted, err
	}
	terms := appendTally(nil, kindCredit, grant.Balance, grant.Amount)
	if grant.Amount < 0 {
		terms = appendTally(nil, kindDebit, grant.Balance, -grant.Amount)
	}
	err = s.with(ctx, sale, func(v *view) error {
		ans, err := v.shardOf(grant.Buyer).change(ctx, "grant", grant.Buyer, grant.ID, string(terms))
		if err == nil {
			granted.Amount, granted.Replayed, err = changedNumber(ans)
		}
		return err
	})
	return granted, err
}

// changedNumber reads '+' or '=' and a number, or a refusal.
func changedNumber(ans answer) (value int64, replayed bool, err error) {
	if ans.refused() {
		return 0, false, ans.refusal()
	}
	return number(ans.text()[1:]), ans.text()[0] == '=', nil
}

// Balances returns a buyer's balances, sorted by name. One that is not listed is zero.
func (s *Sales) Balances(ctx context.Context, sale, buyer string) (balances []Amount, err error) {
	if err := checkName("the buyer", buyer); err != nil {
		return nil, err
	}
	err = s.with(ctx, sale, func(v *view) error {
		ans, err := v.shardOf(buyer).readSwept(ctx, asDurable, prefixBalances+buyer)
		for entry := range tallyEntries(ans.text()) {
			balances = append(balances, Amount{Balance: entry.name, Amount: entry.amount})
		}
		return err
	})
	slices.SortFunc(balances, byBalance)
	return balances, err
}
