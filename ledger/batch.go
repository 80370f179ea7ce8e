package ledger

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// A longer body takes several rows, to stay below MySQL's max_allowed_packet.
const maxPartBytes = 256 << 10

// batchBuilder turns commits into rows.
type batchBuilder struct {
	batch backend.Batch
	rows  [stepCount]backend.Rows
}

// builders keep their columns' memory from one transaction to the next.
var builders = sync.Pool{New: func() any { return newBatchBuilder() }}

func newBatchBuilder() *batchBuilder {
	b := &batchBuilder{}
	for step := range b.rows {
		b.rows[step].Table = &steps[step]
	}
	return b
}

// build returns a batch of some of the commits, which is valid until its next call.
func (b *batchBuilder) build(commits []journal.Commit, which []int) (*backend.Batch, error) {
	b.batch = backend.Batch{Moves: b.batch.Moves[:0], Steps: b.batch.Steps[:0], Changed: b.batch.Changed[:0]}
	for step := range b.rows {
		b.rows[step].Reset()
	}
	for n, i := range which {
		if shard := commits[i].Shard; n > 0 && shard == commits[which[n-1]].Shard {
			return nil, fmt.Errorf("shard %d of sale %d stands twice in one transaction", shard.Index, shard.Sale)
		}
		if err := b.addCommit(&commits[i]); err != nil {
			return nil, err
		}
	}
	return b.finish(), nil
}

func (b *batchBuilder) finish() *backend.Batch {
	for step := range b.rows {
		if b.rows[step].Len > 0 {
			b.batch.Steps = append(b.batch.Steps, &b.rows[step])
			b.batch.Shape |= 1 << step
		}
	}
	return &b.batch
}

func (b *batchBuilder) addCommit(commit *journal.Commit) error {
	move := backend.Move{Shard: commit.Shard, Epoch: commit.Epoch, From: commit.From, To: commit.From}
	for _, entry := range commit.Entries {
		if entry.Seq != move.To.Seq+1 {
			return fmt.Errorf("entry %d cannot follow entry %d", entry.Seq, move.To.Seq)
		}
		move.To = entry.Position
		b.addEntry(entry)
	}
	for i := range commit.Orders {
		switch change := &commit.Orders[i]; {
		case len(change.Seqs) == 0:
			return fmt.Errorf("no entry changed order %q of buyer %q", change.ID, change.Buyer)
		case change.New:
			move.NewOrders++
			b.addNewOrder(commit.Shard.Sale, move.NewOrders, change)
		default:
			b.addChangedOrder(commit.Shard.Sale, change)
		}
	}
	b.addItems(commit.Items)
	for _, counts := range commit.Counts {
		addCounts(&b.rows[updateCounts], counts)
	}
	for _, balance := range commit.Balances {
		b.rows[replaceBalances].Add().String(balance.Buyer).String(balance.Name).Integer(balance.Amount)
	}
	b.addRecords(commit.Records)

	b.batch.Moves = append(b.batch.Moves, move)
	for step := range b.rows {
		b.rows[step].EndCommit()
	}
	return nil
}

func (b *batchBuilder) addEntry(entry journal.Entry) {
	const noText = "" // only the first release wrote to the column body
	for part, rest := int64(0), entry.Body; part == 0 || rest != ""; part++ {
		size := min(len(rest), maxPartBytes)
		b.rows[insertEntries].Add().Integer(entry.Seq).Integer(part).String(entry.ID).
			Integer(int64(entry.Format)).Integer(entry.TimeMS).String(noText).String(rest[:size])
		rest = rest[size:]
	}
}

func (b *batchBuilder) addNewOrder(sale, place int64, change *journal.OrderChange) {
	firstSeq := change.Seqs[0]
	addChangingColumns(b.rows[insertOrders].AddTo(place), change, firstSeq).
		Integer(sale).String(change.Buyer).String(change.ID).Integer(change.CreatedMS).String(change.Meta).Integer(firstSeq)
	addTerms(&b.rows[insertLines], &b.rows[insertAmounts], &b.rows[insertUses], place, &change.Order)
}

func (b *batchBuilder) addChangedOrder(sale int64, change *journal.OrderChange) {
	index := int64(len(b.batch.Changed))
	b.batch.Changed = append(b.batch.Changed, backend.Order{Sale: sale, OrderKey: change.OrderKey})
	addChangingColumns(b.rows[updateOrders].AddTo(index), change, 0)
	if change.TermsChanged {
		b.rows[deleteLines].AddTo(index)
		b.rows[deleteAmounts].AddTo(index)
		b.rows[deleteUses].AddTo(index)
		addTerms(&b.rows[reinsertLines], &b.rows[reinsertAmounts], &b.rows[reinsertUses], index, &change.Order)
	}
}

func addChangingColumns(row *backend.Rows, change *journal.OrderChange, afterSeq int64) *backend.Rows {
	return row.String(change.State).Integer(change.Revision).Integer(change.ExpiresMS).
		String(change.PaymentID).String(change.Private).String(listSeqs(change.Seqs, afterSeq))
}

// listSeqs writes each of the ascending seqs that comes after the given one, once, with spaces between.
func listSeqs(seqs []int64, after int64) string {
	list := make([]byte, 0, 32)
	for _, seq := range seqs {
		if seq <= after {
			continue
		}
		if len(list) > 0 {
			list = append(list, ' ')
		}
		list, after = strconv.AppendInt(list, seq, 10), seq
	}
	return string(list)
}

func addTerms(lines, amounts, uses *backend.Rows, owner int64, order *journal.Order) {
	for _, line := range order.Lines {
		lines.AddTo(owner).String(line.SKU).Integer(line.Quantity).Integer(line.Refunded).Integer(line.Restocked)
	}
	for _, amount := range order.Amounts {
		kind := debit
		if amount.Credit {
			kind = credit
		}
		amounts.AddTo(owner).String(kind).String(amount.Balance).Integer(amount.Amount).Integer(amount.Refunded)
	}
	for _, use := range order.Uses {
		uses.AddTo(owner).String(use.SKU).String(use.Used).Integer(use.Quantity)
	}
}

func (b *batchBuilder) addItems(items []journal.Item) {
	for _, item := range items {
		addCounts(&b.rows[replaceItems], item.Counts).Integer(item.Stock).Boolean(item.Listed).String(item.Settings)
	}
}

func addCounts(rows *backend.Rows, counts journal.Counts) *backend.Rows {
	available, short := max(counts.Available, 0), max(-counts.Available, 0)
	return rows.Add().String(counts.SKU).Integer(available).Integer(short).Integer(counts.Held).Integer(counts.Sold)
}

func (b *batchBuilder) addRecords(records []journal.Record) {
	for _, record := range records {
		if record.Value == "" {
			b.rows[deleteRecords].Add().String(record.Name)
		} else {
			b.rows[replaceRecords].Add().String(record.Name).String(record.Value).Integer(record.Seq)
		}
	}
}
