package main

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

// fault breaks something, and mends what will not mend itself.
type fault struct {
	name string
	// strike reports whether it found anything to hit.
	strike func(*rand.Rand) bool
	// essential faults strike in every round, however short.
	essential bool
	// amnesia means that Redis may lose data, or have two primaries, until strike returns.
	amnesia bool
	// dropsSale means that Redis loses a sale's data and nothing else.
	dropsSale bool
	// stepsClock means that Redis's clock is wrong, or has yet to catch up with a time that it showed, until strike returns.
	stepsClock bool
	// once is for a slow fault, which strikes at most once in a round.
	once bool
	// repeats means that a request may run twice without its sender's knowledge.
	repeats bool
}

// schedule deals the faults like a pack of cards, and shuffles it when it runs out.
func schedule(faults []fault, random *rand.Rand, more func() bool) iter.Seq[fault] {
	return func(yield func(fault) bool) {
		pack := slices.Clone(faults)
		for first := true; more() || first; first = false {
			random.Shuffle(len(pack), func(i, j int) { pack[i], pack[j] = pack[j], pack[i] })
			for _, f := range pack {
				if (more() || first && f.essential) && !yield(f) {
					return
				}
			}
			pack = slices.DeleteFunc(pack, func(f fault) bool { return f.once })
		}
	}
}

func pause(random *rand.Rand, least, most time.Duration) {
	time.Sleep(least + time.Duration(random.Int64N(int64(most-least))))
}

// linger is how long a fault lasts that has no natural end.
func linger(random *rand.Rand) { pause(random, 100*time.Millisecond, 500*time.Millisecond) }

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }
