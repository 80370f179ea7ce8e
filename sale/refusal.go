package sale

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/catalog"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

var reasons = func() map[string]error {
	byCode := map[string]error{}
	for _, reason := range []error{
		ErrBuyerLimit, ErrNotStarted, ErrEnded, ErrPaused, ErrInsufficientBalance,
		ErrIDConflict, ErrCancelled, ErrOverRefund, ErrAlreadyPaid, ErrStaleRevision,
	} {
		byCode[engine.Code(reason)] = reason
	}
	return byCode
}()

// parseRefusal converts a script's refusal: see lua/model/rules.lua.
func parseRefusal(text string) error {
	code, detail, _ := strings.Cut(text, "\t")
	name, last, _ := strings.Cut(detail, "\t")
	remaining, _ := strconv.ParseInt(last, 10, 64)
	switch code {
	case "sold_out":
		refusal := &RefusalError{Reason: ErrSoldOut}
		for _, short := range codec.DecodeSoldOut(text) {
			refusal.Short = append(refusal.Short, Line{SKU: short.SKU, Quantity: short.Left})
		}
		refusal.Name, refusal.Remaining = name, refusal.Short[0].Quantity
		return refusal
	case "invalid":
		return engine.Invalidf("%s", detail)
	case "over_max_hold":
		ms, _ := strconv.ParseInt(name, 10, 64)
		return engine.Invalidf("hold is longer than the sale's max_hold of %v", time.Duration(ms)*time.Millisecond)
	case "unknown_item":
		return fmt.Errorf("%w %q", ErrUnknownItem, detail)
	case "unknown_order":
		return ErrUnknownOrder
	case "wrong_state":
		return &RefusalError{Reason: ErrWrongState, State: State(codec.StateOf(detail))}
	}
	if reason, known := reasons[code]; known {
		return &RefusalError{Reason: reason, Name: name, Remaining: remaining}
	}
	return engine.Unknown(engine.BadReply(text))
}

type parsedRefusal struct {
	text string
	err  error
}

// refusalIn returns the error of an answer that is a refusal. A crowd mostly gets the same one, so the last is kept.
func (s *Sales) refusalIn(ans shard.Answer) error {
	text := ans.Refusal()
	last := s.lastRefusal.Load()
	if last == nil || last.text != text {
		text = strings.Clone(text) // or it would keep the whole reply
		last = &parsedRefusal{text, parseRefusal(text)}
		s.lastRefusal.Store(last)
	}
	return last.err
}

// numberIn reads the answer of an operation whose value is a number.
func (s *Sales) numberIn(ans shard.Answer) (value int64, replayed bool, err error) {
	if ans.Status == shard.Refused {
		return 0, false, s.refusalIn(ans)
	}
	values := ans.Values()
	return values.Int(), ans.Status == shard.Replayed, nil
}

// publicError converts a refusal that package catalog has passed on.
func publicError(err error) error {
	if refusal, ok := errors.AsType[catalog.Refusal](err); ok {
		return parseRefusal(string(refusal))
	}
	return err
}
