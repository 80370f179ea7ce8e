package faulttest

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

// The two steps of a transfer, as MessagePack strings. Their first byte keeps them from matching a script's source.
const send, receive = "\xa4send", "\xa7receive"

// buyerOn returns a new buyer of one of two shards. All stock starts on shard 0.
func (r *rig) buyerOn(shard uint32) string {
	for {
		if buyer := r.newBuyer(); crc32.ChecksumIEEE([]byte(buyer))>>1%2 == shard {
			return buyer
		}
	}
}

// midTransfer is a sale whose seller has stopped at a step of a transfer.
type midTransfer struct {
	*rig
	primary, replica  *redistest.Server // the replica has nothing of the transfer
	endpoint, network *redistest.Proxy  // everyone's way to Redis, and the seller's to that
	seller            *seller
	fault             *redistest.Fault
	answered          chan struct{}
}

func stopInTransfer(t *testing.T, durability sale.Durability, stop func(*redistest.Proxy) *redistest.Fault) *midTransfer {
	t.Helper()
	m := &midTransfer{primary: redistest.Start(t), replica: redistest.Start(t), answered: make(chan struct{})}
	m.endpoint = redistest.StartProxy(t, m.primary.Addr)
	m.network = redistest.StartProxy(t, m.endpoint.Addr)
	m.rig = newRig(t, m.endpoint.URL(), sqltest.NewSQLite(t), sale.Spec{Items: stockOf(20), Shards: 2, Durability: durability})
	m.audit()
	m.replaceOperator()
	m.replica.Fork(m.primary)
	m.seller = m.sellerOn(m.network.URL())
	m.fault = stop(m.network)
	go func() {
		defer close(m.answered)
		m.ask(m.seller.order, m.buyerOn(1), 1)
	}()
	return m
}

func TestFaultInMidTransferNeitherMakesNorLosesAUnit(t *testing.T) {
	t.Parallel()
	steps := []struct {
		name string
		stop func(*redistest.Proxy) *redistest.Fault
		at   func(*redistest.Fault) <-chan struct{}
	}{
		{"debited", func(p *redistest.Proxy) *redistest.Fault { return p.DelayReply(send) }, (*redistest.Fault).Ran},
		{"committed", func(p *redistest.Proxy) *redistest.Fault { return p.HoldRequest(receive) }, (*redistest.Fault).Matched},
		{"credited", func(p *redistest.Proxy) *redistest.Fault { return p.DelayReply(receive) }, (*redistest.Fault).Ran},
	}
	faults := []struct {
		name       string
		durability sale.Durability
		strike     func(*midTransfer)
	}{
		{"the process is killed", sale.WriteBehind, func(m *midTransfer) { m.seller.Kill() }},
		{"the donor is lost", sale.Committed, func(m *midTransfer) { must(m.t, m.primary.Client().Del(m.ctx, homeKey).Err()) }},
		{"Redis fails over", sale.Committed, func(m *midTransfer) { m.endpoint.Retarget(m.replica.Addr) }},
	}
	for _, step := range steps {
		for _, fault := range faults {
			t.Run(fmt.Sprintf("%s,then %s", step.name, fault.name), func(t *testing.T) {
				t.Parallel()
				m := stopInTransfer(t, fault.durability, step.stop)
				awaitSignal(t, step.at(m.fault))
				fault.strike(m)
				m.fault.Release()
				<-m.answered
				m.finish()
			})
		}
	}
}

// The recipient's copier may put a credit back into a restored database that has lost the debit.
func TestAcceptingALossInMidTransferMakesNoUnit(t *testing.T) {
	t.Parallel()
	dsn, server := sqltest.NewSQLite(t), redistest.Start(t)
	r := newRig(t, server.URL(), dsn, sale.Spec{Items: stockOf(20), Shards: 2})
	restore := sqltest.Backup(t, dsn)
	network := redistest.StartProxy(t, server.Addr)
	credit := network.HoldRequest(receive)
	seller, buyer, answered := r.sellerOn(network.URL()), r.buyerOn(1), make(chan struct{})
	go func() {
		defer close(answered)
		r.ask(seller.order, buyer, 1)
	}()
	awaitSignal(t, credit.Matched())
	r.audit()
	r.restock("after the debit", 1) // Its commit makes Redis forget the debit's entry.
	r.audit()
	restore()
	r.stock--
	credit.Release()
	<-answered
	seller.Kill()

	r.rebuild(sale.RebuildOptions{AcceptLoss: true})
	r.finish()
}
