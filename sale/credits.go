package sale

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/stockade-go/stockade/internal/journal"
)

var errDebitLost = errors.New("the ledger lacks the debit of a transfer")

// credit names the units of an item that a shard has got from one donor.
type credit struct {
	field string
	from  int
}

// credited is what a copier has checked and committed in one epoch.
type credited struct {
	epoch  int64
	totals map[credit]int64
}

// checkCredits returns the new totals that a page credits, if the ledger has their
// debits. A restored database may not, and would then hold those units twice.
func (c *copier) checkCredits(ctx context.Context, page *logPage) (map[credit]int64, error) {
	if len(c.view.shards) == 1 {
		return nil, nil
	}
	if c.credited.epoch != page.epoch {
		c.credited = credited{epoch: page.epoch, totals: map[credit]int64{}}
	}
	credits := map[credit]int64{}
	for _, entry := range page.entries {
		for field, value := range writes(entry) {
			if !strings.HasPrefix(field, prefixTransfers) {
				continue
			}
			_, got := parseTransfers(value)
			for from, total := range got {
				if key := (credit{field, from}); total > c.credited.totals[key] {
					credits[key] = total
				}
			}
		}
	}
	for key, total := range credits {
		record, err := c.view.shards[key.from].committedField(ctx, key.field)
		if err != nil {
			return nil, err
		}
		if sent, _ := parseTransfers(record); sent[c.index] < total {
			return nil, errDebitLost
		}
	}
	return credits, nil
}

// committedField returns the ledger's value of a field, or "".
func (sh *shard) committedField(ctx context.Context, name string) (string, error) {
	const nearby = 64
	_, lastRune := utf8.DecodeLastRuneInString(name)
	for field := (journal.Field{Name: name[:len(name)-lastRune]}); field.Name < name; {
		page, err := sh.sales.store.Fields(ctx, sh.inLedger(), field.Name, nearby)
		if err != nil || len(page) == 0 {
			return "", err
		}
		for _, field = range page {
			if field.Name == name {
				return field.Value, nil
			}
		}
	}
	return "", nil
}
