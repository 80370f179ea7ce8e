package backend

import (
	"context"
	"fmt"
	"time"
)

// MaxHookLock is how long a hook may keep the lock of a database with OneWriter.
const MaxHookLock = 2 * time.Second

// ErrCutOff is why such a hook's transaction was ended.
var ErrCutOff = fmt.Errorf("the hook was cut off %v after its first statement, since commits wait for the database's only lock", MaxHookLock)

// Claim is how a hook's transaction starts on a database with OneWriter. The
// transaction takes no lock until its first statement, and runs this before it.
type Claim struct {
	// Statement moves the hook's cursor.
	Statement
	// CutOff cancels the transaction's context: with journal.ErrMoved if the
	// statement changed no row, and with ErrCutOff after MaxHookLock.
	CutOff context.CancelCauseFunc
}

type claimKey struct{}

// WithClaim returns the context with which to begin a hook's transaction.
func WithClaim(ctx context.Context, claim Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, claim)
}

// ClaimOf returns what WithClaim was given.
func ClaimOf(ctx context.Context) (Claim, bool) {
	claim, ok := ctx.Value(claimKey{}).(Claim)
	return claim, ok
}
