package history

import (
	"cmp"
	"slices"
	"sync"
)

// CheckLocks checks that fences follow the order of grants, and that a mutex had
// one holder at a time while Redis kept its memory. It returns how many grants had the second check.
func (v *Verdict) CheckLocks(holds []Hold, amnesia Times) (checked int64) {
	byName := map[string][]Hold{}
	for _, hold := range holds {
		byName[hold.Name] = append(byName[hold.Name], hold)
	}
	for _, holds := range byName {
		v.checkFences(holds)
		holds = slices.DeleteFunc(holds, func(h Hold) bool { return h.Sure.To.IsZero() || amnesia.During(Span{h.Asked, h.Sure.To}) })
		slices.SortFunc(holds, func(a, b Hold) int { return a.Sure.From.Compare(b.Sure.From) })
		var longest Hold
		for _, hold := range holds {
			if hold.Sure.From.Before(longest.Sure.To) {
				v.Addf(TwoHolders, "%s had two holders for %v", hold.Name, longest.Sure.To.Sub(hold.Sure.From))
			}
			if hold.Sure.To.After(longest.Sure.To) {
				longest = hold
			}
		}
		checked += int64(len(holds))
	}
	return checked
}

func (v *Verdict) checkFences(holds []Hold) {
	slices.SortFunc(holds, func(a, b Hold) int { return cmp.Compare(a.Fence, b.Fence) })
	var previous, lastAsked Hold
	for _, hold := range holds {
		switch {
		case hold.Fence == 0: // The lock has no fences.
		case hold.Fence == previous.Fence:
			v.Addf(FenceOrder, "%s gave the fence %d twice", hold.Name, hold.Fence)
		case hold.Sure.From.Before(lastAsked.Asked):
			v.Addf(FenceOrder, "%s gave the fence %d after %d", hold.Name, lastAsked.Fence, hold.Fence)
		}
		if previous = hold; hold.Asked.After(lastAsked.Asked) {
			lastAsked = hold
		}
	}
}

// Access is a holder's use of the resource that its lock guards.
type Access struct {
	Name  string
	Fence int64
	// Value is what the holder read, when it comes to write.
	Value int64
}

// Resource has a counter for each lock, which holders read and then write one
// higher. Like a row in a database, it refuses a fence below the highest that it
// has seen. Its methods have the form that net/rpc needs.
type Resource struct {
	mu       sync.Mutex
	counters map[string]Access
	stale    []Access
	refused  int64
}

// Read shuts out earlier holders.
func (r *Resource) Read(access Access, value *int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counters == nil {
		r.counters = map[string]Access{}
	}
	counter := r.counters[access.Name]
	counter.Fence = max(counter.Fence, access.Fence)
	r.counters[access.Name], *value = counter, counter.Value
	return nil
}

// Write sets the counter to one more than the holder read.
func (r *Resource) Write(access Access, accepted *bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	counter := r.counters[access.Name]
	if *accepted = access.Fence >= counter.Fence; !*accepted {
		r.refused++
		return nil
	}
	if access.Value != counter.Value {
		r.stale = append(r.stale, access)
	}
	access.Value++
	r.counters[access.Name] = access
	return nil
}

// CheckResource counts the writes that undid another's, and returns how many the fence kept out.
func (v *Verdict) CheckResource(r *Resource) (refused int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, access := range r.stale {
		v.Addf(StaleWrite, "%s took a write from a holder who had read the old value %d", access.Name, access.Value)
	}
	return r.refused
}
