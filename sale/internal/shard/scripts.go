package shard

import (
	"strings"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/lua"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/plain"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// scripts are the files of lua/entry.
type scripts struct {
	batch, read, manage                                     *engine.Batcher[request, Answer]
	replicate, restore, control, scan, command, due, format plain.Script
}

// A unit of weight is the work of one line of an order.
const batchCapacity = 320

func newScripts(e *engine.Engine, files *lua.Package) scripts {
	batched := func(name, entry string, capacity int, encode func(*engine.Command, []request), size func(*request, *codec.Unpack) (Status, int)) *engine.Batcher[request, Answer] {
		script := files.Script("entry." + entry)
		return engine.NewBatcher(e, engine.Op[request, Answer]{
			Name: "sale." + name, Capacity: capacity,
			Encode: func(cmd *engine.Command, reqs []request) {
				cmd.Script = script
				reqs[0].resent = cmd.Resent // for Decode; callers keep their own copies
				encode(cmd, reqs)
			},
			Decode: func(reply any, reqs []request, answers []Answer) error {
				return decode(script, reply, reqs, answers, size)
			},
		})
	}
	return scripts{
		batch:     batched("order", "batch", batchCapacity, encodeBatch, sizeOfAnswer),
		manage:    batched("manage", "manage", batchCapacity, encodeManage, sizeOfAnswer),
		read:      batched("read", "read", MaxFields, encodeRead, func(req *request, _ *codec.Unpack) (Status, int) { return Done, len(req.fields) }),
		replicate: plain.New(e, files, "replicate"),
		restore:   plain.New(e, files, "restore"),
		control:   plain.New(e, files, "control"),
		scan:      plain.New(e, files, "scan"),
		command:   plain.New(e, files, "command"),
		due:       plain.New(e, files, "due"),
		format:    plain.New(e, files, "format1"),
	}
}

// Action is what a buyer's request asks for: see lua/entry/batch.lua.
type Action int8

// The actions.
const (
	Order Action = iota + 1
	Confirm
	Cancel
	Refund
	Grant
	Extend
	Amend
	MarkRepaid
)

// Request is one buyer's request. Its action says what First and Second are, and which of them is the Number.
type Request struct {
	Action        Action
	Buyer, ID     string
	First, Second string
	Number        int64
	// Lines is how many lines an order has.
	Lines int32
}

// request is one caller's part of a script call.
type request struct {
	Request
	// A read has fields, and its view in First. An operation of manage.lua is packed in First.
	fields []string

	shard   *Shard
	fetched string // what has been brought from SQL: see lua/model/archive.lua
	// barrier means that an earlier attempt may have run on a primary that is now lost.
	barrier bool
	// awaited means that the caller will wait for the ledger.
	awaited bool
	// mayRepeat means that the caller may repeat the request, to learn whether it happened.
	mayRepeat bool
	indexes   bool // whether it adds to the shard's sorted set of SKUs
	resent    bool
}

// encodeHead adds the keys and arguments that every write starts with.
func encodeHead(cmd *engine.Command, reqs []request) {
	s, barrier := reqs[0].shard, cmd.Resent
	for i := range reqs {
		barrier = barrier || reqs[i].barrier
	}
	cmd.Key(s.Key)
	if reqs[0].indexes {
		cmd.Key(s.SKUKey())
	}
	cmd.Ref(&s.identity)
	switch committed := s.Sale.Durability == codec.Committed; {
	case cmd.Awaited:
		cmd.Arg("replicate")
	case committed && barrier:
		cmd.Arg("barrier")
	case committed && reqs[0].mayRepeat:
		cmd.Arg("watch")
	default:
		cmd.Arg("")
	}
	if s.Replica != nil && s.Sale.Participates() {
		cmd.Bytes(codec.Caller(s.pool.process, s.Replica.Known().Cursor))
	} else {
		cmd.Arg("")
	}
}

func encodeBatch(cmd *engine.Command, reqs []request) {
	const valuesPerRequest, overhead = 4, 16
	encodeHead(cmd, reqs)
	size, withFetched := overhead, 0
	for i := range reqs {
		req := &reqs[i]
		size += len(req.Buyer) + len(req.ID) + len(req.First) + len(req.Second) + overhead
		if req.fetched != "" {
			withFetched++
		}
	}
	p := make(codec.Pack, 0, size).Array(len(reqs))
	for i := range reqs {
		p = p.Text(reqs[i].Buyer)
	}
	p = p.Array(valuesPerRequest * len(reqs))
	for i := range reqs {
		req := &reqs[i]
		switch p = p.Int(int64(req.Action)).Text(req.ID); req.Action {
		case Extend:
			p = p.Int(req.Number).Text("")
		case Amend:
			p = p.Text(req.First).Int(req.Number)
		default:
			p = p.Text(req.First).Text(req.Second)
		}
	}
	p = p.Map(withFetched)
	for i := 0; i < len(reqs) && withFetched > 0; i++ {
		if reqs[i].fetched != "" {
			p = p.Int(int64(i + 1)).Text(reqs[i].fetched)
		}
	}
	cmd.Bytes(p)
}

func encodeManage(cmd *engine.Command, reqs []request) {
	encodeHead(cmd, reqs)
	cmd.Bytes(append(codec.Pack{}.Text(reqs[0].fetched), reqs[0].First...))
}

func encodeRead(cmd *engine.Command, reqs []request) {
	cmd.Key(reqs[0].shard.Key)
	cmd.Ref(&reqs[0].shard.identity)
	count := 0
	for i := range reqs {
		count += len(reqs[i].fields)
	}
	p := make(codec.Pack, 0, 24*count+16).Text(reqs[0].First).Array(count)
	for i := range reqs {
		for _, field := range reqs[i].fields {
			p = p.Text(field)
		}
	}
	cmd.Bytes(p)
}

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
	values string
}

// Outcome is what the callers of one script call share: see lua/model/commit.lua.
type Outcome struct {
	replica.Reply
	NowMS, HoldMS, NextDeadlineMS int64

	problem string // if set, the script did nothing
	resent  bool
	crowded bool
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
	values := a.Values()
	return values.Text()
}

// Refuse returns the answer with another refusal.
func (a Answer) Refuse(text string) Answer {
	a.Status, a.values = Refused, string(codec.Pack{}.Text(text))
	return a
}

// SoldOut reports whether the shard lacked stock.
func (a Answer) SoldOut() bool { return strings.HasPrefix(a.Refusal(), "sold_out\t") }

func sizeOfAnswer(req *request, u *codec.Unpack) (status Status, values int) {
	if status = Status(u.Int()); status == Refused {
		return status, 1
	}
	return status, 1 + int(req.Lines)
}

func decode(script *lua.Script, reply any, reqs []request, answers []Answer, size func(*request, *codec.Unpack) (Status, int)) error {
	packed, _ := reply.(string)
	u := codec.Unpacking(packed)
	o := &Outcome{problem: u.Text(), resent: reqs[0].resent, crowded: len(reqs) > 1}
	if strings.HasPrefix(o.problem, "failed\t") {
		o.problem = script.Locate(o.problem)
	}
	var entry string
	if o.problem == "" {
		o.NowMS, o.HoldMS, o.NextDeadlineMS = u.Int(), u.Int(), u.Int()
		o.Epoch, o.Seq, o.ID, o.Wrote, o.Role, entry = u.Int(), u.Int(), u.Text(), u.Int() == 1, replica.Role(u.Int()), u.Text()
		u.Array()
	}
	awaited := false
	for i := range reqs {
		answers[i].Outcome, awaited = o, awaited || reqs[i].awaited
		if o.problem == "" {
			status, count := size(&reqs[i], &u)
			answers[i].Status, answers[i].values = status, u.Cut(count)
		}
	}
	if u.Err() != nil {
		return engine.BadReply(reply)
	}
	if s := reqs[0].shard; o.Wrote {
		s.hint(o)
		if s.Replica != nil {
			o.Entry = codec.DecodeEntry(o.Seq, entry)
			s.wrote(o, awaited)
		}
	}
	return nil
}

// wrote starts the commit before the callers wake, and even if they have all left.
func (s *Shard) wrote(o *Outcome, awaited bool) {
	if o.Role == replica.Follower {
		s.pool.notices.listen()
	}
	if !awaited {
		s.wroteBehind.Store(true)
	}
	s.Replica.Written(&o.Reply, awaited)
}
