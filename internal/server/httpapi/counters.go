package httpapi

import (
	"context"
	"errors"
	"time"

	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/limit"
)

// CounterKey names one value.
type CounterKey struct {
	Name string `json:"name" doc:"Whatever uses the same name and key shares one value."`
	Key  string `json:"key"`
}

type addRequest struct {
	CounterKey
	Delta       *int64   `json:"delta,omitempty" doc:"1 by default. It may be negative."`
	ID          string   `json:"id,omitempty" doc:"Makes the add safe to repeat."`
	Min         *int64   `json:"min,omitempty" doc:"Refuses a negative add that would end below it."`
	Max         *int64   `json:"max,omitempty" doc:"Refuses a positive add that would end above it."`
	TTL         duration `json:"ttl,omitempty" example:"24h" doc:"How long the value lasts from its first add."`
	RememberIDs duration `json:"remember_ids,omitempty" example:"24h" doc:"How long the id is known; 24h by default."`
}

type count wire.Count

func countOf(c limit.Count, err error) (count, error) {
	if errors.Is(err, limit.ErrOutOfBounds) {
		p := problemOf(err)
		p.Value = new(c.Value)
		return count{}, p
	}
	return count(wire.CountOf(c)), err
}

func (s *Server) addCounterRoutes() {
	handle(s, route{
		pattern: "POST /v1/counters/add", name: "add_counter", role: application,
		summary: "Add to a counter, within its bounds",
	}, func(ctx context.Context, _ string, in *addRequest) (count, error) {
		counter, err := limit.NewCounter(s.client, limit.CounterConfig{
			Name: in.Name, Min: in.Min, Max: in.Max, TTL: time.Duration(in.TTL), RememberIDs: time.Duration(in.RememberIDs),
		})
		if err != nil {
			return count{}, err
		}
		if in.ID != "" {
			return countOf(counter.AddOnce(ctx, in.Key, in.ID, orOne(in.Delta)))
		}
		return countOf(counter.Add(ctx, in.Key, orOne(in.Delta)))
	})
	handle(s, route{
		pattern: "POST /v1/counters/get", name: "get_counter", role: reader,
		summary: "Read a counter",
	}, s.onCounter((*limit.Counter).Get))
	handle(s, route{
		pattern: "POST /v1/counters/reset", name: "reset_counter", role: application,
		summary: "Delete a counter's value, and return what it was",
	}, s.onCounter((*limit.Counter).Reset))
}

func (s *Server) onCounter(call func(*limit.Counter, context.Context, string) (limit.Count, error)) func(context.Context, string, *CounterKey) (count, error) {
	return func(ctx context.Context, _ string, in *CounterKey) (count, error) {
		counter, err := limit.NewCounter(s.client, limit.CounterConfig{Name: in.Name})
		if err != nil {
			return count{}, err
		}
		return countOf(call(counter, ctx, in.Key))
	}
}
