package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

const (
	noOrders     = "The sale takes no orders."
	noLedger     = "Committed sales take no orders, and write-behind sales stop when their backlog is full."
	staleHook    = "Orders go on, but what the hook writes is out of date, and the log is not pruned past it."
	lossPossible = "Those acknowledged changes are lost if Redis loses them."
)

// advice is for each cause but those of the stores, which have findings of their own.
var advice = map[health.Cause]Finding{
	health.Halted: {
		Level: Danger, Risk: noOrders,
		Fix: "Bring the database up to date. Otherwise save the orders with stockade sale orders --from-redis, and run stockade sale rebuild --accept-loss.",
	},
	health.WrongLedger: {Level: Danger, Risk: noOrders, Fix: "Give every process the same ledger."},
	health.WrongRedis:  {Level: Danger, Risk: noOrders, Fix: "Give every process the same Redis. If it was replaced, run stockade sale move."},
	health.CannotCopy:  {Level: Danger, Risk: "Orders do not reach the ledger.", Fix: "Remove that cause; copying resumes by itself."},
	health.Unreadable:  {Level: Danger, Risk: "Orders may fail likewise.", Fix: "Remove that cause."},
	health.BacklogFull: {Level: Danger, Risk: noOrders + " " + lossPossible, Fix: "Bring the ledger back, and keep a process with it running; the backlog then drains."},
	health.Rebuilding: {
		Level: Warning, Risk: "Orders wait until it is loaded from the ledger.", Fix: "A running server does that, and so does stockade ledger migrate.",
	},
	health.LedgerLagging: {Level: Danger, Risk: lossPossible, Fix: "Keep a process with this ledger running, such as stockade serve."},
	health.HookFailing:   {Level: Warning, Risk: staleHook, Fix: "Remove that cause; the hook resumes by itself."},
	health.HookLagging: {
		Level: Warning, Risk: staleHook, Fix: "Run a process that has it, or make it faster. If it is gone for good, run stockade ledger remove-hook.",
	},
}

// LedgerDown is the finding for a ledger that cannot be opened or does not answer.
func LedgerDown(detail string) Finding {
	return Finding{Level: Danger, Check: "ledger", Summary: detail, Risk: noLedger, Fix: "Start the database, or correct its address and credentials."}
}

func checkLedger(ctx context.Context, n *notes, config engine.Config, l *ledger.Ledger, status *health.Status) {
	switch {
	case l == nil || status == nil:
		return
	case status.Cause == health.LedgerDown:
		n.add(LedgerDown(status.Detail))
		return
	case status.Cause == health.LedgerUnwritable:
		n.add(Finding{
			Level: Danger, Check: "ledger", Summary: status.Detail, Risk: noLedger,
			Fix: "Free space on its disk, end what locks it, or let this user write.",
		})
		return
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	began := time.Now()
	recorded, err := l.Journal().List(ctx)
	if err != nil {
		n.add(LedgerDown(err.Error()))
		return
	}
	n.ok("ledger", "takes writes, and answers in %v", time.Since(began).Round(10*time.Microsecond))
	others := 0
	for _, s := range recorded {
		if s.Prefix != config.Prefix {
			others++
		}
	}
	if others > 0 {
		n.add(Finding{Level: Note, Check: "ledger", Summary: fmt.Sprintf("sales under a key prefix other than %q, not checked: %d", config.Prefix, others)})
	}
}

func checkSales(n *notes, survey health.Survey) (exposed exposure) {
	if survey.Err != nil {
		n.unchecked("sale", survey.Err)
	}
	for _, s := range survey.Sales {
		switch s.Durability() {
		case sale.RedisOnly:
			exposed.redisOnly = append(exposed.redisOnly, s.Name)
		case sale.WriteBehind:
			exposed.writeBehind = append(exposed.writeBehind, s.Name)
		default:
		}
		if finding, worthSaying := judgeSale(s); worthSaying {
			finding.Check, finding.Subject = "sale", s.Name
			n.add(finding)
		}
		if s.Health == nil {
			continue
		}
		for _, hook := range s.Health.Hooks {
			finding := judgeHook(hook)
			finding.Check, finding.Subject = "hook", s.Name
			n.add(finding)
		}
	}
	return exposed
}

func judgeSale(s health.Sale) (_ Finding, worthSaying bool) {
	switch s.Status.Cause {
	case "", health.HookFailing, health.HookLagging:
		if s.Durability() == sale.WriteBehind {
			return Finding{Level: OK, Summary: fmt.Sprintf("write-behind, with a backlog of %d", s.Health.Backlog)}, true
		}
		return Finding{Level: OK, Summary: "committed: every acknowledged order is in the ledger"}, s.Durability() == sale.Committed
	default:
	}
	finding, found := advice[s.Status.Cause]
	finding.Summary = s.Status.Detail
	return finding, found
}

func judgeHook(hook sale.HookHealth) Finding {
	status := health.JudgeHook(hook)
	if status.State == health.OK {
		return Finding{Level: OK, Summary: fmt.Sprintf("%q keeps up", hook.Name)}
	}
	finding := advice[status.Cause]
	if finding.Summary = status.Detail; hook.Event != "" {
		finding.Fix = fmt.Sprintf("Repair the hook, or run stockade ledger skip-event with its name and %s.", hook.Event)
	}
	return finding
}
