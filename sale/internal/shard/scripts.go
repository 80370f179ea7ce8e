package shard

import (
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/plain"
)

// scripts are the files of lua/entry.
type scripts struct {
	batch, read, manage                                     *engine.Batcher[request, Answer]
	replicate, restore, control, scan, command, due, format plain.Script
}

// A unit of weight is the work of one line of an order.
const batchCapacity = 320

func newScripts(e *engine.Engine, files *lua.Package) scripts {
	batched := func(name, entry string, capacity int, encode func(*engine.Command, []request), next nextRun) *engine.Batcher[request, Answer] {
		script := files.Script("entry." + entry)
		return engine.NewBatcher(e, engine.Op[request, Answer]{
			Name: "sale." + name, Capacity: capacity,
			Encode: func(cmd *engine.Command, reqs []request) {
				cmd.Script = script
				reqs[0].resent = cmd.Resent // for Decode; callers keep their own copies
				encode(cmd, reqs)
			},
			Decode: func(reply any, reqs []request, answers []Answer) error {
				return decode(script, reply, reqs, answers, next)
			},
		})
	}
	return scripts{
		batch:     batched("order", "batch", batchCapacity, encodeBatch, nextAnswers),
		manage:    batched("manage", "manage", batchCapacity, encodeManage, nextAnswers),
		read:      batched("read", "read", MaxFields, encodeRead, nextFields),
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
	// mayHaveRun means that an earlier attempt may have run on a primary that is now lost.
	mayHaveRun bool
	// waitsForLedger means that the caller will wait for the ledger.
	waitsForLedger bool
	// mayRepeat means that the caller may repeat the request, to learn whether it happened.
	mayRepeat bool
	indexes   bool // whether it adds to the shard's sorted set of SKUs
	resent    bool
}

// encodeHead adds the keys and arguments that every write starts with.
func encodeHead(cmd *engine.Command, reqs []request) {
	s, barrier := reqs[0].shard, cmd.Resent
	for i := range reqs {
		barrier = barrier || reqs[i].mayHaveRun
	}
	cmd.Key(s.Key)
	if reqs[0].indexes {
		cmd.Key(s.SKUKey())
	}
	cmd.Ref(&s.identity)
	switch committed := s.Sale.Durability == codec.Committed; {
	case cmd.WaitFollows:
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

// sameGroup reports whether two requests differ only in their buyers and ids.
func (req *Request) sameGroup(other *Request) bool {
	return req.Action == other.Action && req.First == other.First && req.Second == other.Second && req.Number == other.Number
}

func encodeBatch(cmd *engine.Command, reqs []request) {
	const valuesPerGroup, overhead = 4, 16
	encodeHead(cmd, reqs)
	size, idsSize, groups, withFetched := overhead, overhead, 0, 0
	for i := range reqs {
		req := &reqs[i]
		size, idsSize = size+len(req.Buyer)+2, idsSize+len(req.ID)+2
		if i == 0 || !req.sameGroup(&reqs[i-1].Request) {
			size, groups = size+len(req.First)+len(req.Second)+overhead, groups+1
		}
		if req.fetched != "" {
			withFetched++
		}
	}
	p, ids := make(codec.Pack, 0, size).Array(len(reqs)), make(codec.Pack, 0, idsSize).Array(len(reqs))
	for i := range reqs {
		p, ids = p.Text(reqs[i].Buyer), ids.Text(reqs[i].ID)
	}
	p = p.Array(valuesPerGroup * groups)
	for first := 0; first < len(reqs); {
		req, count := &reqs[first], 1
		for first+count < len(reqs) && req.sameGroup(&reqs[first+count].Request) {
			count++
		}
		first += count
		switch p = p.Int(int64(req.Action)).Int(int64(count)); req.Action {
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
	cmd.Bytes(ids)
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
