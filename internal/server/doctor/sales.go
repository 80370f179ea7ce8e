package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// A running process copies a sale's log at least once a second.
const tolerableLag = 5 * time.Second

// LedgerDown is the finding for a ledger that cannot be opened or does not answer.
func LedgerDown(err error) Finding {
	return Finding{
		Level: Danger, Check: "ledger", Summary: err.Error(),
		Risk: "Committed sales take no orders, and write-behind sales stop when their backlog is full.",
		Fix:  "Start the database, or correct its address and credentials.",
	}
}

func checkSales(ctx context.Context, n *notes, config engine.Config, l *ledger.Ledger, sales *sale.Sales) (exposed exposure) {
	durabilities, err := checkLedger(ctx, n, config, l)
	if err != nil {
		n.add(LedgerDown(err))
	}
	if err != nil || sales == nil {
		return exposed
	}
	names, err := sales.List(ctx)
	if err != nil {
		n.unchecked("sale", err)
	}
	for _, name := range names {
		durability, recorded := durabilities[name]
		if !recorded {
			exposed.redisOnly = append(exposed.redisOnly, name)
			continue
		}
		if durability == sale.WriteBehind {
			exposed.writeBehind = append(exposed.writeBehind, name)
		}
		health, err := sales.Health(ctx, name)
		if errors.Is(err, sale.ErrUnknownSale) {
			continue // deleted just now
		} else if err != nil {
			health.Err = err
		}
		finding := judgeHealth(durability, health)
		finding.Check, finding.Subject = "sale", name
		n.add(finding)
		for _, hook := range health.Hooks {
			finding := judgeHook(hook)
			finding.Check, finding.Subject = "hook", name
			n.add(finding)
		}
	}
	return exposed
}

// checkLedger returns the durability of each sale that the ledger has under the prefix.
func checkLedger(ctx context.Context, n *notes, config engine.Config, l *ledger.Ledger) (map[string]sale.Durability, error) {
	durabilities := map[string]sale.Durability{}
	if l == nil {
		return durabilities, nil
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	if err := l.Ping(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	recorded, err := l.Journal().List(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range recorded {
		if s.Prefix == config.Prefix {
			durabilities[s.Name] = sale.Durability(s.Durability)
		}
	}
	n.ok("ledger", "answers in %v", time.Since(began).Round(10*time.Microsecond))
	if others := len(recorded) - len(durabilities); others > 0 {
		n.add(Finding{Level: Note, Check: "ledger", Summary: fmt.Sprintf("sales under a key prefix other than %q, not checked: %d", config.Prefix, others)})
	}
	return durabilities, nil
}

func judgeHealth(durability sale.Durability, health sale.Health) Finding {
	const noOrders = "The sale takes no orders."
	switch {
	case errors.Is(health.Err, sale.ErrHalted):
		return Finding{
			Level: Danger, Summary: "halted: the ledger is behind what it once committed", Risk: noOrders,
			Fix: "Bring the database up to date. Otherwise save the orders with stockade sale orders --from-redis, and run stockade sale rebuild --accept-loss.",
		}
	case errors.Is(health.Err, sale.ErrWrongLedger):
		return Finding{Level: Danger, Summary: health.Err.Error(), Risk: noOrders, Fix: "Give every process the same ledger."}
	case errors.Is(health.Err, sale.ErrWrongRedis):
		return Finding{Level: Danger, Summary: health.Err.Error(), Risk: noOrders, Fix: "Give every process the same Redis. If it was replaced, run stockade sale move."}
	case health.Err != nil:
		return Finding{Level: Danger, Summary: health.Err.Error(), Risk: "Orders do not reach the ledger.", Fix: "Remove that cause; copying resumes by itself."}
	case health.Rebuilding:
		return Finding{
			Level: Warning, Summary: "missing from Redis, or being rebuilt",
			Risk: "Orders wait until it is loaded from the ledger.", Fix: "A running server does that, and so does stockade ledger migrate.",
		}
	case durability == sale.WriteBehind && health.Backlog > 0 && health.Lag > tolerableLag:
		return Finding{
			Level: Danger, Summary: fmt.Sprintf("write-behind, with a backlog of %d whose oldest event is %v old", health.Backlog, health.Lag.Round(time.Second)),
			Risk: "Those acknowledged changes are lost if Redis loses them.", Fix: "Keep a process with this ledger running, such as stockade serve.",
		}
	case durability == sale.WriteBehind:
		return Finding{Level: OK, Summary: fmt.Sprintf("write-behind, with a backlog of %d", health.Backlog)}
	}
	return Finding{Level: OK, Summary: "committed: every acknowledged order is in the ledger"}
}

// judgeHook finds no danger, since a hook never stops a sale.
func judgeHook(hook sale.HookHealth) Finding {
	const risk = "Orders go on, but what the hook writes is out of date, and the log is not pruned past it."
	behind := fmt.Sprintf("%q is %v behind", hook.Name, hook.Lag.Round(time.Second))
	switch {
	case hook.Event != "":
		return Finding{
			Level: Warning, Summary: fmt.Sprintf("%s, and fails at event %s: %s", behind, hook.Event, hook.Failure), Risk: risk,
			Fix: fmt.Sprintf("Repair the hook, or run stockade ledger skip-event with its name and %s.", hook.Event),
		}
	case hook.Failure != "":
		return Finding{Level: Warning, Summary: fmt.Sprintf("%s, and fails: %s", behind, hook.Failure), Risk: risk, Fix: "Remove that cause; the hook resumes by itself."}
	case hook.Behind > 0 && hook.Lag > tolerableLag:
		return Finding{
			Level: Warning, Summary: behind, Risk: risk,
			Fix: "Run a process that has it, or make it faster. If it is gone for good, run stockade ledger remove-hook.",
		}
	}
	return Finding{Level: OK, Summary: fmt.Sprintf("%q keeps up", hook.Name)}
}
