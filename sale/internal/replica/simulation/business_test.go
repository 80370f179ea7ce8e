package simulation

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
)

const (
	initialStock = 1
	maxRequests  = 512
)

// request is an order (-1), a restock (above 0) or a read (0). As the content of an entry, zero is a barrier.
type request struct {
	id, units int
}

// state is a sale of one item.
type state struct {
	sold, restocked int
	done            [maxRequests / 64]uint64 // by the id of a request
}

func (s *state) available() int { return initialStock + s.restocked - s.sold }

func (s *state) has(id int) bool { return s.done[id/64]&(1<<(id%64)) != 0 }

func (s *state) apply(r request) {
	if r.units != 0 {
		s.done[r.id/64] |= 1 << (r.id % 64)
		s.sold, s.restocked = s.sold+max(-r.units, 0), s.restocked+max(r.units, 0)
	}
}

func (s state) String() string { return fmt.Sprintf("%d sold, %d left", s.sold, s.available()) }

func newEntry(after journal.Position, now time.Duration, r request) journal.Entry {
	body := string(strconv.AppendInt([]byte{byte(r.id >> 8), byte(r.id), byte(r.units)}, now.Milliseconds(), 10))
	return journal.Entry{Position: journal.Position{Seq: after.Seq + 1, ID: entryID(after.ID, body)}, Body: body}
}

func entryID(previous, body string) string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(previous + body))
	return strconv.FormatUint(hash.Sum64(), 36)
}

func requestIn(e journal.Entry) request {
	return request{id: int(e.Body[0])<<8 | int(e.Body[1]), units: int(int8(e.Body[2]))}
}
