package journal

import "context"

// Feed puts the entries of all shards in one order. Commits know nothing of it, as a row that
// they shared would make them queue. Its readers number what has been committed since they last did.
type Feed interface {
	// Heads returns, for each sale that is not deleted, a number that rises with each of its commits.
	Heads(ctx context.Context) (map[int64]int64, error)
	// NumberRuns makes a run for each shard that has entries which are in none yet, and reports
	// whether it found any. Runs become visible in the order of their numbers.
	NumberRuns(ctx context.Context) (found bool, err error)
	// Runs returns up to limit runs from that of a place on, without their pruned entries, and the value
	// of Prunes for a place in them. It returns ErrMoved if the store does not have the place's run,
	// or has since pruned an entry that comes after the place.
	Runs(ctx context.Context, from FeedPlace, limit int) (runs []Run, prunes int64, err error)
}

// Run is the entries of one shard that come After one, up to the Last.
type Run struct {
	// Number counts from 1. Token is random, so it tells the run from another that gets its number after a restore.
	Number, Token int64
	Sale          Sale
	Shard         int
	After, Last   int64
}

// FeedPlace is a Place within a run. Run 0 comes before the first.
type FeedPlace struct {
	Run, Token int64
	Place
	// Prunes is how often entries had been pruned when the place was reached.
	Prunes int64
}
