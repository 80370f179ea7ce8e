package main

import "context"

// A fleet stands for the processes of a deployed service: many clients, each
// with its own connections and a few callers.
type fleet[Client any] []Client

const (
	fleetClients = 16
	fleetCallers = fleetClients * 8
)

// newFleet connects so many clients. Each sees an env with its own share of the
// callers, and so sizes its pools and pipelines as a process would.
func newFleet[Client any](e *env, clients int, connect func(*env) (Client, error)) (fleet[Client], error) {
	member := *e
	member.callers = (e.callers + clients - 1) / clients
	f := make(fleet[Client], clients)
	for i := range f {
		var err error
		if f[i], err = connect(&member); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// of returns the client that a caller uses.
func (f fleet[Client]) of(caller int) Client { return f[caller%len(f)] }

// withDeadlines gives each call of the contenders a deadline of its own, as a request handler has.
func withDeadlines(contenders ...contender) []contender {
	changed := make([]contender, len(contenders))
	for i, c := range contenders {
		changed[i] = c
		changed[i].setup = func(ctx context.Context, e *env) (trial, error) {
			t, err := c.setup(ctx, e)
			call := t.call
			t.call = func(ctx context.Context, caller int, seq int64) (bool, error) {
				ctx, cancel := context.WithTimeout(ctx, clientTimeout)
				defer cancel()
				return call(ctx, caller, seq)
			}
			return t, err
		}
	}
	return changed
}
