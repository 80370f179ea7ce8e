package httpapi

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockade-go/stockade/sale"
)

// The values that the OpenAPI document lists. A feature's new code, reason, state
// or kind belongs here; TestEnumsAreComplete finds one that is missing.
var (
	problemCodes = []problemCode{
		"invalid", "not_batchable", "unauthorized", "forbidden", "unknown_route", "method_not_allowed", "too_large",
		"refused", "not_found", "overloaded", "unavailable", "outcome_unknown",
		// Sales
		"sold_out", "buyer_limit", "not_started", "ended", "paused", "insufficient_balance", "id_conflict", "cancelled",
		"refund_due", "wrong_state", "over_refund", "cannot_apply", "uncopied", "unknown_sale", "unknown_item", "unknown_order",
		"already_paid", "stale_revision", "holds_open", "unknown_hook",
		// Locks, limits and scripts
		"lock_busy", "lock_not_held", "lock_upgrade",
		"rate_limited", "out_of_bounds", "unknown_policy",
		"script_refused", "script_failed", "unknown_script",
	}
	outageReasons = []outageReason{
		"stopping", "timeout", "closed", "out_of_memory", "wrong_type",
		"halted", "backlog_full", "wrong_ledger", "wrong_redis", "not_loaded",
		"evictable", "slow_grant",
	}
	orderStates  = []sale.State{"held", "sold", "cancelled", "expired", "refund_due", "refunded", "repaid"}
	durabilities = []sale.Durability{"committed", "write-behind", "redis-only"}
	calendars    = []sale.Calendar{"day", "week", "month"}
)

type (
	problemCode  string
	outageReason string

	// These stand in for sale's types in the document.
	describedState      string
	describedKind       string
	describedDurability string
	describedCalendar   string
)

func (problemCode) Schema(huma.Registry) *huma.Schema         { return enumOf(problemCodes) }
func (outageReason) Schema(huma.Registry) *huma.Schema        { return enumOf(outageReasons) }
func (describedState) Schema(huma.Registry) *huma.Schema      { return enumOf(orderStates) }
func (describedKind) Schema(huma.Registry) *huma.Schema       { return enumOf(sale.EventKinds()) }
func (describedDurability) Schema(huma.Registry) *huma.Schema { return enumOf(durabilities) }
func (describedCalendar) Schema(huma.Registry) *huma.Schema   { return enumOf(calendars) }

func registerEnums(schemas huma.Registry) {
	schemas.RegisterTypeAlias(reflect.TypeFor[sale.Calendar](), reflect.TypeFor[describedCalendar]())
	schemas.RegisterTypeAlias(reflect.TypeFor[sale.State](), reflect.TypeFor[describedState]())
	schemas.RegisterTypeAlias(reflect.TypeFor[sale.EventKind](), reflect.TypeFor[describedKind]())
	schemas.RegisterTypeAlias(reflect.TypeFor[sale.Durability](), reflect.TypeFor[describedDurability]())
}

func enumOf[T ~string](values []T) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}
