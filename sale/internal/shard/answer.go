package shard

import (
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// Status says how a request ended: see lua/operations/answers.lua.
type Status int8

// The statuses.
const (
	Refused Status = iota
	Done
	Replayed
)

// Answer is one caller's part of a reply.
type Answer struct {
	*Outcome
	Status Status
	// Later is how many orders of the same run came after this one. The units left are those after them all.
	Later int32
	// values are packed, but a refusal is its text.
	values string
}

// Outcome is what the callers of one script call share: see lua/model/finish.lua.
type Outcome struct {
	replica.Reply
	NowMS, HoldMS, NextDeadlineMS int64

	problem     string // if set, the script did nothing
	resent      bool
	sharedBatch bool
}

// Overdue reports whether holds are past their deadline.
func (o *Outcome) Overdue() bool { return o.NextDeadlineMS > 0 && o.NextDeadlineMS <= o.NowMS }

// Values returns a reader of the answer's values.
func (a Answer) Values() codec.Unpack { return codec.Unpacking(a.values) }

// Refusal returns the text of a refusal, as in lua/model/rules.lua, or "".
func (a Answer) Refusal() string {
	if a.Status != Refused {
		return ""
	}
	return a.values
}

// Refuse returns the answer with another refusal.
func (a Answer) Refuse(text string) Answer {
	a.Status, a.values = Refused, text
	return a
}

// SoldOut reports whether the shard lacked stock.
func (a Answer) SoldOut() bool { return strings.HasPrefix(a.Refusal(), "sold_out\t") }

// nextRun reads the answer to a request, and returns how many requests from that one on share it.
type nextRun func(*request, *codec.Unpack) (Answer, int)

func nextAnswers(req *request, u *codec.Unpack) (ans Answer, count int) {
	if count, ans.Status = int(u.Int()), Status(u.Int()); ans.Status == Refused {
		ans.values = u.Text()
	} else {
		ans.values = u.Cut(1 + int(req.Lines))
	}
	return ans, count
}

func nextFields(req *request, u *codec.Unpack) (Answer, int) {
	return Answer{Status: Done, values: u.Cut(len(req.fields))}, 1
}

func decode(script *lua.Script, reply any, reqs []request, answers []Answer, next nextRun) error {
	packed, _ := reply.(string)
	u := codec.Unpacking(packed)
	o := &Outcome{problem: u.Text(), resent: reqs[0].resent, sharedBatch: len(reqs) > 1}
	if strings.HasPrefix(o.problem, "failed\t") {
		o.problem = script.Locate(o.problem)
	}
	var entry string
	if o.problem == "" {
		o.NowMS, o.HoldMS, o.NextDeadlineMS = u.Int(), u.Int(), u.Int()
		o.Epoch, o.Seq, o.ID, o.Wrote, o.Role, entry = u.Int(), u.Int(), u.Text(), u.Int() == 1, replica.Role(u.Int()), u.Text()
		u.Array()
	}
	waitsForLedger := false
	for i := 0; i < len(reqs); {
		ans, count := Answer{}, len(reqs)
		if o.problem == "" {
			ans, count = next(&reqs[i], &u)
		}
		if count < 1 || i+count > len(reqs) {
			return engine.BadReply(reply)
		}
		for ans.Outcome = o; count > 0; i, count = i+1, count-1 {
			ans.Later = int32(count - 1)
			answers[i], waitsForLedger = ans, waitsForLedger || reqs[i].waitsForLedger
		}
	}
	if u.Err() != nil {
		return engine.BadReply(reply)
	}
	if s := reqs[0].shard; o.Wrote {
		s.hint(o)
		if s.Replica != nil {
			o.Entry = codec.DecodeEntry(o.Seq, entry)
			s.wrote(o, waitsForLedger, len(reqs))
		}
	}
	return nil
}

// wrote starts the commit before the callers wake, and even if they have all left.
func (s *Shard) wrote(o *Outcome, waitsForLedger bool, requests int) {
	const smallBatch = 32
	s.Replica.Written(&o.Reply, waitsForLedger)
	if waitsForLedger && o.Role != replica.Alone && requests < smallBatch {
		s.inFlight.Store(&o.Reply)
	} else if s.inFlight.Load() != nil {
		s.inFlight.Store(nil)
	}
	if o.Role == replica.Follower {
		s.pool.notices.listen()
	}
	if !waitsForLedger {
		s.wroteBehind.Store(true)
	}
}
