package ledger

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
)

const silenceAfterLeaving = 365 * 24 * time.Hour

// hash gives a text of any length a size that every database can index.
func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (s *store) Database() journal.Database {
	return journal.Database{Address: s.db.Address, Instance: *s.instance.Load()}
}

func (s *store) readInstance(ctx context.Context) error {
	facts, err := s.db.Instance(ctx, s.readers)
	if err != nil {
		return withContext(ctx, err)
	}
	s.instance.Store(new(hash(facts)))
	return nil
}

func (s *store) Home(ctx context.Context, prefix string) (journal.Home, error) {
	if err := s.readInstance(ctx); err != nil {
		return journal.Home{}, err
	}
	return s.selectHome(ctx, s.readers, prefix, "")
}

func (s *store) selectHome(ctx context.Context, q querier, prefix, suffix string) (journal.Home, error) {
	var (
		home      journal.Home
		silenceMS int64
	)
	query := statement("SELECT home_id, address, beats, "+s.db.NowMillis+" - beat_ms FROM stockade_homes WHERE prefix_hash = ?"+suffix, hash(prefix))
	err := s.one(ctx, q, query, nil, &home.ID, &home.Address, &home.Beats, &silenceMS)
	home.Silence = time.Duration(max(silenceMS, 0)) * time.Millisecond
	return home, err
}

func (s *store) ClaimHome(ctx context.Context, prefix string, was, next journal.Home) error {
	if next.ID == "" {
		return errors.New("a home needs an id")
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		// The first claimants have no row of their own to queue on.
		if _, err := s.lockLedger(ctx, tx); err != nil {
			return err
		}
		current, err := s.selectHome(ctx, tx, prefix, s.db.ForUpdate)
		if err != nil {
			return err
		}
		if current.ID != was.ID || current.Beats != was.Beats {
			return journal.ErrMoved
		}
		if current.ID == "" {
			return s.exec(ctx, tx, "INSERT INTO stockade_homes (prefix_hash, key_prefix, home_id, address, beats, beat_ms) VALUES (?, ?, ?, ?, ?, "+s.db.NowMillis+")",
				hash(prefix), prefix, next.ID, next.Address, next.Beats)
		}
		return s.exec(ctx, tx, "UPDATE stockade_homes SET home_id = ?, address = ?, beats = ?, beat_ms = "+s.db.NowMillis+" WHERE prefix_hash = ?",
			next.ID, next.Address, next.Beats, hash(prefix))
	})
}

const ofHome = " WHERE prefix_hash = ? AND home_id = ?"

func (s *store) Beat(ctx context.Context, prefix, id string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return s.move(ctx, tx, statement("UPDATE stockade_homes SET beats = beats + 1, beat_ms = "+s.db.NowMillis+ofHome, hash(prefix), id))
	})
}

func (s *store) Leave(ctx context.Context, prefix, id string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return s.exec(ctx, tx, "UPDATE stockade_homes SET beat_ms = "+s.db.NowMillis+" - ?"+ofHome, silenceAfterLeaving.Milliseconds(), hash(prefix), id)
	})
}
