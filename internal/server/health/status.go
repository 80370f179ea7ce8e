// Package health derives the one state, with its cause, that the metrics, the CLI,
// the doctor and the console all show. It needs no order to fail first.
package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale"
)

// State says whether something does its job.
type State string

const (
	// OK means that nothing is wrong.
	OK State = "ok"
	// Degraded means that orders go on, but something needs attention.
	Degraded State = "degraded"
	// Down means that orders fail.
	Down State = "down"
)

// Cause is the stable name of why a state is not OK.
type Cause string

// The causes. docs/server.md explains each.
const (
	RedisDown        Cause = "redis_down"
	OutOfMemory      Cause = "out_of_memory"
	RedisUnwritable  Cause = "redis_unwritable"
	LedgerDown       Cause = "ledger_down"
	LedgerUnwritable Cause = "ledger_unwritable"
	Halted           Cause = "halted"
	WrongLedger      Cause = "wrong_ledger"
	WrongRedis       Cause = "wrong_redis"
	Rebuilding       Cause = "rebuilding"
	BacklogFull      Cause = "backlog_full"
	CannotCopy       Cause = "cannot_copy"
	Unreadable       Cause = "unreadable"
	LedgerLagging    Cause = "ledger_lagging"
	HookFailing      Cause = "hook_failing"
	HookLagging      Cause = "hook_lagging"
)

// tolerableLag is far above the usual: a running process copies the log and feeds hooks at least once a second.
const tolerableLag = 5 * time.Second

// Status is a state and its cause.
type Status struct {
	State State `json:"state" enum:"ok,degraded,down" doc:"down means that orders fail; degraded, that they go on but something needs attention."`
	Cause Cause `json:"cause,omitempty" doc:"A stable name, such as out_of_memory or halted."`
	// Detail may name hosts, so it is not for strangers.
	Detail string `json:"detail,omitempty" doc:"What is failing, for people."`
}

var fine = Status{State: OK}

func (s Status) String() string {
	if s.State == OK {
		return string(OK)
	}
	return fmt.Sprintf("%s (%s): %s", s.State, s.Cause, s.Detail)
}

func (s Status) err() error { return engine.Unavailable(errors.New(s.Detail)) }

// worst returns the first of the worst statuses.
func worst(statuses ...Status) Status {
	for _, state := range []State{Down, Degraded} {
		if i := slices.IndexFunc(statuses, func(s Status) bool { return s.State == state }); i >= 0 {
			return statuses[i]
		}
	}
	return fine
}

// describe leaves out the kind of error, which the state already says.
func describe(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "unavailable: "), "ledger: ")
}

// namedCause returns the cause that an error names itself, or "".
func namedCause(err error) Cause {
	switch reason := Cause(stockade.Reason(err)); {
	case errors.Is(err, sale.ErrNotLoaded):
		return Rebuilding
	case errors.Is(err, engine.ErrWritesRefused):
		return RedisUnwritable
	case slices.Contains([]Cause{Halted, WrongLedger, WrongRedis, OutOfMemory}, reason):
		return reason
	}
	return ""
}

// Stores is the state of Redis and of the ledger, whatever the sales.
type Stores struct {
	// Redis is the worst of its primaries.
	Redis Status `json:"redis"`
	// Ledger is nil without one.
	Ledger *Status `json:"ledger,omitempty"`
	// Primaries is how each of Redis's answered.
	Primaries []sale.StoreHealth `json:"-"`

	// everyPrimary is OK unless none of them takes writes. Otherwise each sale goes by its own.
	everyPrimary Status
	// ledgerIsGone means that the outage will not pass, so that write-behind sales stop too.
	ledgerIsGone bool
}

// JudgeStores gives states to what Sales.Stores found.
func JudgeStores(found sale.Stores) Stores {
	var primaries []Status
	for _, primary := range found.Redis {
		primaries = append(primaries, judgePrimary(primary))
	}
	stores := Stores{Redis: worst(primaries...), Primaries: found.Redis, everyPrimary: fine}
	if i := slices.IndexFunc(primaries, func(s Status) bool { return s.Cause == RedisDown }); i >= 0 {
		stores.Redis = primaries[i]
	}
	if !slices.ContainsFunc(primaries, func(s Status) bool { return s.Cause != stores.Redis.Cause }) {
		stores.everyPrimary = stores.Redis
	}
	if found.Ledger != nil {
		stores.Ledger, stores.ledgerIsGone = new(judgeLedger(*found.Ledger)), errors.Is(found.Ledger.Err, journal.ErrDetached)
	}
	return stores
}

func judgePrimary(primary sale.StoreHealth) Status {
	if primary.Err == nil {
		return fine
	}
	name := strings.TrimSuffix("Redis at "+primary.Address, " at ")
	if !primary.Readable {
		return Status{Down, RedisDown, fmt.Sprintf("%s does not answer: %s", name, describe(primary.Err))}
	}
	return Status{Down, namedCause(primary.Err), strings.Replace(describe(primary.Err), "Redis", name, 1)}
}

func judgeLedger(ledger sale.StoreHealth) Status {
	switch {
	case ledger.Err == nil:
		return fine
	case ledger.Readable:
		return Status{Down, LedgerUnwritable, "the ledger cannot write: " + describe(ledger.Err)}
	}
	return Status{Down, LedgerDown, "the ledger cannot be used: " + describe(ledger.Err)}
}

func (s Stores) ledger() Status { return *cmp.Or(s.Ledger, &fine) }

// Status is the worse of Redis's and the ledger's. Not answering is worse than refusing writes.
func (s Stores) Status() Status {
	if s.Redis.Cause != RedisDown && s.ledger().Cause == LedgerDown {
		return s.ledger()
	}
	return worst(s.Redis, s.ledger())
}

// judgeSale names the cause that an operator should remove first.
func judgeSale(stores Stores, s Sale) Status {
	var health sale.Health
	if s.Health != nil {
		health = *s.Health
	}
	if stores.everyPrimary.Cause == RedisDown {
		return stores.everyPrimary
	}
	for _, err := range []error{health.Err, s.Err} {
		if cause := namedCause(err); cause != "" && cause != Rebuilding {
			return Status{Down, cause, describe(err)}
		}
	}
	statuses := []Status{stores.everyPrimary, judgeCopying(stores, s.Durability(), health)}
	if health.Rebuilding || namedCause(s.Err) == Rebuilding {
		statuses = append(statuses, Status{Down, Rebuilding, "missing from Redis, or being rebuilt"})
	}
	if s.Health == nil && stores.Redis.Cause == RedisDown {
		statuses = append(statuses, stores.Redis)
	}
	// Without its ledger, a write-behind sale cannot list its items, and still sells them.
	if explained := s.Health != nil && worst(statuses...).State != OK; s.Err != nil && !explained {
		statuses = append(statuses, Status{Down, Unreadable, describe(s.Err)})
	}
	for _, hook := range health.Hooks {
		statuses = append(statuses, JudgeHook(hook))
	}
	return worst(statuses...)
}

func judgeCopying(stores Stores, durability sale.Durability, health sale.Health) Status {
	if durability == sale.RedisOnly {
		return fine
	}
	status := stores.ledger()
	if status.State == OK && health.Err != nil {
		status = Status{Down, CannotCopy, "cannot copy to the ledger: " + describe(health.Err)}
	}
	if durability != sale.WriteBehind || stores.ledgerIsGone {
		return status
	}
	backlog := fmt.Sprintf("a backlog of %d whose oldest event is %v old", health.Backlog, health.Lag.Round(time.Second))
	switch {
	case health.BacklogFull:
		return Status{Down, BacklogFull, strings.TrimSuffix("max_backlog is reached, with "+backlog+"; "+status.Detail, "; ")}
	case status.State == Down:
		status.State = Degraded
	case health.Backlog > 0 && health.Lag > tolerableLag:
		return Status{Degraded, LedgerLagging, "write-behind, with " + backlog}
	}
	return status
}

// JudgeHook is never Down, since a hook does not stop a sale.
func JudgeHook(hook sale.HookHealth) Status {
	behind := fmt.Sprintf("the hook %q is %v behind", hook.Name, hook.Lag.Round(time.Second))
	switch {
	case hook.Event != "":
		return Status{Degraded, HookFailing, fmt.Sprintf("%s, and fails at event %s: %s", behind, hook.Event, hook.Failure)}
	case hook.Failure != "":
		return Status{Degraded, HookFailing, fmt.Sprintf("%s, and fails: %s", behind, hook.Failure)}
	case hook.Behind > 0 && hook.Lag > tolerableLag:
		return Status{Degraded, HookLagging, behind}
	}
	return fine
}

// judgeServer is Down for a store, and only Degraded for a sale: the others, and locks and limits, go on.
func judgeServer(survey Survey) Status {
	if status := survey.Stores.Status(); status.State != OK {
		return status
	}
	var troubled []Status
	for _, s := range survey.Sales {
		if status := s.Status; status.State != OK {
			status.Detail = fmt.Sprintf("sale %q: %s", s.Name, status.Detail)
			troubled = append(troubled, status)
		}
	}
	if survey.Err != nil {
		troubled = append(troubled, Status{Degraded, Unreadable, "the sales cannot be listed: " + describe(survey.Err)})
	}
	if len(troubled) == 0 {
		return fine
	}
	status := worst(troubled...)
	if status.State = Degraded; len(troubled) > 1 {
		status.Detail += fmt.Sprintf(" (and %d more in trouble)", len(troubled)-1)
	}
	return status
}
