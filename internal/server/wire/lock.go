package wire

import "github.com/stockade-go/stockade/lock"

// Lock is a lock's name and state.
type Lock struct {
	Name string `json:"name"`
	LockState
}

// LockState is lock.State with its times in milliseconds.
type LockState struct {
	Holders []LockEntry `json:"holders"`
	Waiters []LockEntry `json:"waiters" doc:"In the order in which they will be served."`
	More    int         `json:"more,omitempty" doc:"How many are not listed."`
}

// LockEntry is a holder or a waiter.
type LockEntry struct {
	Owner          string    `json:"owner"`
	Mode           lock.Mode `json:"mode" enum:"write,read,semaphore"`
	Permits        int       `json:"permits,omitempty"`
	Weight         int       `json:"weight,omitempty" doc:"How many permits it takes, if more than one."`
	Fence          int64     `json:"fence,omitempty"`
	ExpiresAfterMS int64     `json:"expires_after_ms"`
	Released       bool      `json:"released,omitempty" doc:"It has finished, and stays only for its min_hold."`
}

// LockStateOf converts state.
func LockStateOf(state lock.State) LockState {
	convert := func(entries []lock.Entry) []LockEntry {
		converted := make([]LockEntry, len(entries))
		for i, e := range entries {
			converted[i] = LockEntry{
				Owner: e.Owner, Mode: e.Mode, Permits: e.Permits, Weight: e.Weight, Fence: e.Fence,
				ExpiresAfterMS: Milliseconds(e.ExpiresAfter), Released: e.Released,
			}
		}
		return converted
	}
	return LockState{Holders: convert(state.Holders), Waiters: convert(state.Waiters), More: state.More}
}
