package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
)

// retryAfterSeconds goes with every 503.
const retryAfterSeconds = 1

// problem is an RFC 9457 problem document. Its type is always the default, about:blank.
type problem struct {
	Title  string       `json:"title"`
	Status int          `json:"status"`
	Code   problemCode  `json:"code" doc:"A stable name, such as sold_out. Act on this, not on the detail."`
	Reason outageReason `json:"reason,omitempty" doc:"The cause of unavailable, where more is known than that a store failed."`
	Detail string       `json:"detail"`

	Field     string      `json:"field,omitempty" doc:"Where the input is wrong, such as lines[0].quantity."`
	Name      string      `json:"name,omitempty" doc:"The SKU, balance, limit or rule that caused a refusal, or the name of a script's refusal."`
	Remaining *int64      `json:"remaining,omitempty" doc:"What is left, for sold_out, buyer_limit, insufficient_balance and over_refund."`
	State     sale.State  `json:"state,omitempty" doc:"The order's state, for wrong_state and refund_due."`
	Short     []sale.Line `json:"short,omitempty" doc:"For sold_out: every item that is short, with what is left of it."`
	PaymentID string      `json:"payment_id,omitempty" doc:"The payment that the order has, for already_paid."`
	Revision  int64       `json:"revision,omitempty" doc:"The order's revision, for stale_revision."`
	Value     *int64      `json:"value,omitempty" doc:"The counter's value, for out_of_bounds."`

	Reply      jsontext.Value `json:"reply,omitempty" doc:"What the script returned, for script_refused."`
	RolledBack *bool          `json:"rolled_back,omitempty" doc:"Whether the keys are as they were, when a script has failed."`
}

func (p *problem) Error() string { return p.Detail }

func newProblem(status int, code, detail string) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Code: problemCode(code), Detail: detail}
}

func unauthorized(detail string) *problem {
	return newProblem(http.StatusUnauthorized, "unauthorized", detail)
}

func forbidden(detail string) *problem { return newProblem(http.StatusForbidden, "forbidden", detail) }

func unavailable(reason, detail string) *problem {
	p := newProblem(http.StatusServiceUnavailable, "unavailable", detail)
	p.Reason = outageReason(reason)
	return p
}

func overloaded(detail string) *problem {
	return newProblem(http.StatusServiceUnavailable, "overloaded", detail)
}

// isShed reports whether the server itself, and not a feature, had no room for a call.
func isShed(err error) bool {
	p, isServers := errors.AsType[*problem](err)
	return isServers && p.Code == "overloaded"
}

func malformed(detail string) *problem { return newProblem(http.StatusBadRequest, "invalid", detail) }

// badField says what is wrong with a field; the text goes on from its name.
func badField(field, format string, args ...any) *problem {
	p := newProblem(http.StatusUnprocessableEntity, "invalid", field+" "+fmt.Sprintf(format, args...))
	p.Field = field
	return p
}

// problemOf converts any error of a feature.
func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	coded := func(status int) *problem { return newProblem(status, stockade.Code(err), err.Error()) }
	switch {
	case errors.Is(err, stockade.ErrOutcomeUnknown), errors.Is(err, stockade.ErrUnavailable):
		p := coded(http.StatusServiceUnavailable)
		p.Reason = outageReason(stockade.Reason(err))
		return p
	case errors.Is(err, stockade.ErrRefused):
		return withRefusal(coded(http.StatusConflict), err)
	case errors.Is(err, stockade.ErrNotFound):
		return coded(http.StatusNotFound)
	case errors.Is(err, stockade.ErrInvalid):
		p := coded(http.StatusUnprocessableEntity)
		if item, ok := errors.AsType[*sale.ItemError](err); ok {
			p.Field = fmt.Sprintf("items[%d]", item.Index)
		} else if limit, ok := errors.AsType[*sale.LimitError](err); ok {
			p.Field = fmt.Sprintf("limits[%d]", limit.Index)
		}
		return p
	case errors.Is(err, context.DeadlineExceeded):
		return unavailable("timeout", "Redis or the ledger did not answer in time")
	case errors.Is(err, context.Canceled):
		return unavailable("stopping", "the server is stopping, or the client left")
	}
	// Nothing says that the call did not take effect.
	return newProblem(http.StatusServiceUnavailable, "outcome_unknown", err.Error())
}

func detailOf(err error) string {
	if err == nil {
		return ""
	}
	return problemOf(err).Detail
}

func withRefusal(p *problem, err error) *problem {
	if errors.Is(err, sale.ErrRefundDue) {
		p.State = sale.RefundDue
	} else if refusal, ok := errors.AsType[*sale.RefusalError](err); ok {
		p.Name, p.State, p.Short = refusal.Name, refusal.State, refusal.Short
		switch p.Code {
		case "sold_out", "buyer_limit", "insufficient_balance", "over_refund":
			p.Remaining = &refusal.Remaining
		case "already_paid":
			p.Name, p.PaymentID = "", refusal.Name
		case "stale_revision":
			p.Revision = refusal.Remaining
		}
	}
	return p
}
