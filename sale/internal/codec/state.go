package codec

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// MaxShards is the most that a sale may have.
const MaxShards = 64

// The durabilities.
const (
	Committed   = "committed"
	WriteBehind = "write-behind"
	RedisOnly   = "redis-only"
)

// DefaultRetainMS is how long a committed sale keeps a settled order in Redis, unless its spec says.
const DefaultRetainMS = 24 * 60 * 60 * 1000

// Identity says which shard of which sale a key holds. Every script call checks it.
// Its text has the same parts in every format, so that any release can tell which it meets.
type Identity struct {
	Format     string
	Durability string
	Shards     int
	Index      int
	Ledger     string // "" without one
	Sale       int64
}

func (i Identity) String() string {
	return fmt.Sprintf("%s,%s,%d,%d,%s,%d", i.Format, i.Durability, i.Shards, i.Index, i.Ledger, i.Sale)
}

// ParseIdentity reads an identity. If it fails, only the Format is set.
func ParseIdentity(text string) (Identity, bool) {
	parts := strings.Split(text, ",")
	if len(parts) != 6 {
		return Identity{Format: parts[0]}, false
	}
	i := Identity{Format: parts[0], Durability: parts[1], Ledger: parts[4]}
	i.Shards, _ = strconv.Atoi(parts[2])
	i.Index, _ = strconv.Atoi(parts[3])
	i.Sale, _ = strconv.ParseInt(parts[5], 10, 64)
	return i, i.String() == text && i.Shards >= 1 && i.Shards <= MaxShards
}

// Settings is what a spec says of the sale as a whole.
type Settings struct {
	StartsMS, EndsMS, HoldMS, MaxBacklog, MaxHoldMS, RetainMS int64
}

// Encode returns the value of the catalog's step that sets them.
func (s Settings) Encode() string {
	w := writer{}.number(6, s.StartsMS).number(6, s.EndsMS).number(5, s.HoldMS)
	return string(w.number(5, s.MaxBacklog).number(5, s.MaxHoldMS).number(5, s.RetainMS))
}

// LimitKinds says which limits a sale has ever had, so that an order looks for no others.
type LimitKinds int64

// Each kind includes those before it.
const (
	NoLimits LimitKinds = iota
	ItemLimits
	NamedLimits
)

// Rules is the record of a sale's rules: see lua/model/shard.lua.
type Rules struct {
	Paused bool
	Limits LimitKinds
	Settings
}

// Encode returns the record.
func (r Rules) Encode() string {
	return string(writer{}.flag(r.Paused).number(1, int64(r.Limits))) + r.Settings.Encode()
}

// Head is the running totals of a shard: see lua/model/shard.lua.
type Head struct {
	Seq, NextDeadlineMS int64
	Holds, Held, Sold   int64
}

// Log is the state of a shard's log: see lua/model/log.lua.
type Log struct {
	Status string
	Epoch  int64
	Mark   journal.Position
	// Backlog is how many events come after the mark.
	Backlog int64
}

// Catalog is the record that numbers changes to the rules and items: see lua/operations/catalog.lua.
type Catalog struct {
	Version, Applied int64
	Listed, Stock    int64
}

// Encode returns the record.
func (c Catalog) Encode() string {
	return string(writer{}.number(6, c.Version).number(6, c.Applied).number(4, c.Listed).number(8, c.Stock))
}

// decodeOptional reads a record, or returns zero for "".
func decodeOptional[T any](what, record string, read func(*reader) T) (value T, err error) {
	if record == "" {
		return value, nil
	}
	r := reader{rest: record}
	if value = read(&r); r.damaged {
		return value, fmt.Errorf("%w: the shard's %s is %.100q", ErrDamaged, what, record)
	}
	return value, nil
}

// DecodeRules reads the rules.
func DecodeRules(record string) (Rules, error) {
	return decodeOptional("rules", record, func(r *reader) Rules {
		return Rules{Paused: r.flag(), Limits: LimitKinds(r.unsigned(1)), Settings: Settings{
			StartsMS: r.unsigned(6), EndsMS: r.unsigned(6), HoldMS: r.unsigned(5),
			MaxBacklog: r.unsigned(5), MaxHoldMS: r.unsigned(5), RetainMS: r.unsigned(5),
		}}
	})
}

// DecodeHead reads the head.
func DecodeHead(record string) (Head, error) {
	return decodeOptional("head", record, func(r *reader) (head Head) {
		head.Seq, head.NextDeadlineMS = r.unsigned(6), r.unsigned(6)
		r.take(12) // the end of the queue of holds
		head.Holds = r.unsigned(6)
		r.take(8) // their debits
		head.Held, head.Sold = r.signed(8), r.signed(8)
		return head
	})
}

// DecodeLog reads the state of the log.
func DecodeLog(record string) (Log, error) {
	return decodeOptional("log", record, func(r *reader) (log Log) {
		log.Status, log.Epoch = r.name(), r.unsigned(6)
		r.name() // the head's id
		events := r.unsigned(6)
		log.Mark = journal.Position{Seq: r.unsigned(6), ID: r.name()}
		log.Backlog = events - r.unsigned(6)
		return log
	})
}

// DecodeCatalog reads the catalog's record.
func DecodeCatalog(record string) (Catalog, error) {
	return decodeOptional("catalog", record, func(r *reader) Catalog {
		return Catalog{Version: r.unsigned(6), Applied: r.unsigned(6), Listed: r.unsigned(4), Stock: r.signed(8)}
	})
}

// Caller tells a script who calls, and what it knows to be committed: see lua/model/log.lua.
func Caller(process int64, known journal.Cursor) []byte {
	return make(writer, 0, 60).number(6, process).number(6, known.Epoch).number(6, known.Seq).name(known.ID)
}
