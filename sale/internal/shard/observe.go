package shard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// An observer cannot commit, so it gives others this long to, and then shows what Redis holds.
const observersPatience = time.Second

// observe is call for a process that may change neither store. It may have been given
// the wrong one of either, so it reports what it finds and repairs nothing.
func (s *Shard) observe(ctx context.Context, script *engine.Batcher[request, Answer], how engine.Call, waitsForLedger bool, req *request) (Answer, error) {
	req.waitsForLedger, how.Replicate = false, false
	for retries := (Retries{}); ; {
		ans, err := script.Do(ctx, how, *req)
		switch {
		case err != nil:
			return ans, err
		case ans.problem == "" && waitsForLedger:
			return ans, s.awaitOthers(ctx, ans)
		case ans.problem == "":
			return ans, nil
		case strings.HasPrefix(ans.problem, "failed\t"):
			return ans, s.resolve(ctx, ans.problem)
		}
		if err := s.explain(ctx, ans.problem); err != nil {
			return ans, err
		}
		if err := retries.Wait(ctx, s, "is being rebuilt or deleted"); err != nil {
			return ans, err
		}
	}
}

// awaitOthers makes sure that an answer comes from the ledger's history.
func (s *Shard) awaitOthers(ctx context.Context, ans Answer) error {
	for began, attempt := time.Now(), 0; ; attempt++ {
		seen, err := s.Replica.ReadCursor(ctx)
		if err != nil || seen.Position == ans.Position && seen.Exists && !seen.Deleted {
			return err
		}
		waiting, err := s.Inspect(ctx)
		if err != nil || seen.Seq >= ans.Seq {
			return err
		}
		if time.Since(began) > observersPatience {
			// Only a process that tries to commit a damaged entry marks the shard as halted, and none may be running.
			if _, err := project(waiting.Base, waiting.Entries); err != nil {
				return fmt.Errorf("%w (%w)", problem.ErrHalted, err)
			}
			return nil
		}
		if err := engine.Sleep(ctx, engine.Backoff(attempt)); err != nil {
			return err
		}
	}
}

// explain returns why the shard cannot be read, or nil if that will pass.
func (s *Shard) explain(ctx context.Context, reason string) error {
	if _, isOld := s.inFormat1(strings.TrimPrefix(reason, "other\t")); isOld {
		return errNeedsUpgrade(s.Sale.Name)
	}
	_, err := s.Inspect(ctx)
	switch cursor := s.Replica.Known(); {
	case errors.Is(err, problem.ErrNotLoaded) && cursor.Leased:
		return nil
	case cursor.Exists && !cursor.Deleted && cursor.Seq == 0 && s.Index == 0:
		return problem.UnknownSale(s.Sale.Name) // Its first Apply has not got far.
	case err == nil && reason == string(replica.Halted):
		return problem.ErrHalted
	}
	return err
}

// Inspect compares the shard with its ledger, as replica.Inspect does.
func (s *Shard) Inspect(ctx context.Context) (replica.Page, error) {
	page, err := s.Replica.Inspect(ctx)
	if _, isOld := s.inFormat1(page.Occupant); isOld {
		return page, errNeedsUpgrade(s.Sale.Name)
	}
	if errors.Is(err, problem.ErrNotLoaded) {
		err = fmt.Errorf("%w: this Redis does not have sale %q as the ledger has it; check its address. "+
			"If it has lost the sale, a server puts it back, and so does: stockade sale rebuild", err, s.Sale.Name)
	}
	return page, err
}

// CatchUp brings the ledger up to date before its tables are read. An observer only gives others a moment to.
func (s *Shard) CatchUp(ctx context.Context) error {
	if s.Sale.Participates() {
		if _, err := s.ReadSwept(ctx, NoWait); err != nil {
			return err
		}
		return s.Replica.SyncFully(ctx)
	}
	// The tables can be read whatever Redis has.
	if _, err := s.Read(ctx, UntilCommitted); !errors.Is(err, problem.ErrNotLoaded) || s.Replica.Known().Format == 1 {
		return err
	}
	return nil
}
