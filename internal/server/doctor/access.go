package doctor

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
)

var (
	//go:embed lua/rights.lua
	rightsScript string
	//go:embed lua/write.lua
	writeScript string
)

// feature lists the commands that one part of Stockade sends, from Go or from Lua.
type feature struct {
	name     string
	keyKind  string
	commands []string
}

var features = []feature{
	{"sales", "sale", []string{"EVAL", "EVALSHA", "TIME", "HDEL", "HEXISTS", "HGET", "HMGET", "HSCAN", "HSET", "UNLINK"}},
	{"timely expiries", "sales", []string{"ZADD", "ZRANGEBYSCORE", "ZREM", "ZSCORE"}},
	{"redis-only sales", "sales", []string{"SADD", "SMEMBERS", "SREM", "ZADD", "ZCARD", "ZRANGEBYLEX"}},
	{"commit notices", "sales", []string{"PUBLISH", "SUBSCRIBE"}},
	{"upgrades of sales", "sale", []string{"RENAME"}},
	{"waits for replicas", "sale", []string{"WAIT"}},
	{"locks", "lock", []string{"EXISTS", "HDEL", "HGET", "HMGET", "HRANDFIELD", "HSCAN", "HSET", "HSETNX"}},
	{"lock wake-ups", "lock", []string{"PUBLISH", "SUBSCRIBE"}},
	{"limits and counters", "limit", []string{
		"APPEND", "DEL", "GETRANGE", "HDEL", "HGET", "HMGET", "HRANDFIELD", "HSET", "MGET", "PERSIST", "PEXPIRE", "PSETEX", "PTTL",
		"SET", "SETRANGE", "STRLEN", "UNLINK",
	}},
}

// sample returns a well-formed call of a command. It is never run.
func sample(command, key, channel string) []string {
	switch command {
	case "TIME":
		return []string{command}
	case "EVAL", "EVALSHA":
		return []string{command, "0", "1", key}
	case "RENAME":
		return []string{command, key, key}
	case "WAIT":
		return []string{command, "0", "0"}
	case "PUBLISH":
		return []string{command, channel, "0"}
	case "SUBSCRIBE":
		return []string{command, channel}
	case "GETRANGE", "HSET", "HSETNX", "PSETEX", "SETRANGE", "ZADD", "ZRANGEBYLEX", "ZRANGEBYSCORE":
		return []string{command, key, "0", "0"}
	case "DEL", "EXISTS", "HRANDFIELD", "MGET", "PERSIST", "PTTL", "SMEMBERS", "STRLEN", "UNLINK", "ZCARD":
		return []string{command, key}
	}
	return []string{command, key, "0"}
}

func (p *primary) checkAccess(ctx context.Context) {
	tag, err := p.engine.UnusedTagOn(ctx, p.rdb)
	if err != nil {
		p.unchecked("acl", err)
		return
	}
	if p.checkRights(ctx, tag) {
		p.checkWrites(ctx, tag)
	}
}

// checkRights returns false if sales lack a right.
func (p *primary) checkRights(ctx context.Context, tag string) bool {
	prefix := p.engine.Config().Prefix
	var calls [][]string
	for _, f := range features {
		channel := prefix + "sales:committed"
		if f.keyKind == "lock" {
			channel = prefix + "lock:wake:doctor"
		}
		for _, command := range f.commands {
			calls = append(calls, sample(command, p.engine.Key(f.keyKind, tag), channel))
		}
	}
	allowed, err := p.askLua(ctx, calls)
	if err != nil {
		if allowed, err = p.askTransaction(ctx, calls); err != nil {
			p.unchecked("acl", err)
			return true
		}
	}
	if !slices.Contains(allowed, false) {
		p.ok("acl", "this user may run every command that Stockade needs")
		return true
	}
	salesWork := slices.Index(allowed, false) >= len(features[0].commands)
	for _, f := range features {
		var denied []string
		for i, command := range f.commands {
			if !allowed[i] {
				denied = append(denied, command)
			}
		}
		if allowed = allowed[len(f.commands):]; len(denied) > 0 {
			p.add(p.judgeDenial(f, denied, prefix))
		}
	}
	return salesWork
}

func (p *primary) judgeDenial(f feature, denied []string, prefix string) Finding {
	finding := Finding{
		Level: Warning, Check: "acl", Summary: fmt.Sprintf("%s need %s, which this user may not run", f.name, strings.Join(denied, ", ")),
		Risk: "They fail.",
		Fix:  fmt.Sprintf("Add to the user's ACL: ~%[1]s* &%[1]s* +%s", prefix, strings.ToLower(strings.Join(denied, " +"))),
	}
	switch f.name {
	case "sales":
		finding.Level = Danger
	case "redis-only sales":
		finding.Level = dangerFor(p.exposed.redisOnly)
		finding.Risk = "They cannot be created, and no sales can be listed."
	case "timely expiries":
		finding.Risk = "Holds expire late, and their units stay off sale meanwhile."
	case "commit notices":
		finding.Risk = "Processes do not hear of each other's commits, so committed orders are slower."
	case "upgrades of sales":
		finding.Risk = "A sale that is stored in an older format cannot be used."
	case "waits for replicas":
		finding.Risk = "With a replica, locks and sales that are not committed" + inUse(p.exposed.all()) + " are refused."
		if p.info.number("connected_slaves") > 0 && p.engine.Config().Replicas >= 0 {
			finding.Level = dangerFor(p.exposed.all())
		}
	case "lock wake-ups":
		finding.Risk = "Waiters poll, so locks change hands slowly."
	}
	return finding
}

// askLua needs Redis 7, but no right that Stockade itself does not.
func (p *primary) askLua(ctx context.Context, calls [][]string) ([]bool, error) {
	var args []any
	for _, call := range calls {
		args = append(args, len(call))
		args = append(args, anys(call)...)
	}
	return p.rdb.Eval(ctx, rightsScript, nil, args...).BoolSlice()
}

// askTransaction queues the calls, at which Redis checks them, and discards them.
func (p *primary) askTransaction(ctx context.Context, calls [][]string) ([]bool, error) {
	// The connection is its own, and is never redialled: outside MULTI a call would run.
	options := *p.rdb.Options()
	options.MaxRetries, options.PoolSize, options.MinIdleConns, options.PushNotificationProcessor = -1, 1, 0, nil
	rdb := redis.NewClient(&options)
	defer rdb.Close()
	conn := rdb.Conn()
	defer conn.Close()
	if err := conn.Do(ctx, "multi").Err(); err != nil {
		return nil, err
	}
	queued, _ := conn.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, call := range calls {
			pipe.Do(ctx, anys(call)...)
		}
		return nil
	})
	allowed := make([]bool, len(calls))
	for i, cmd := range queued {
		allowed[i] = !engine.Declined(cmd.Err())
	}
	if err := conn.Do(ctx, "discard").Err(); err != nil && !engine.Declined(err) {
		return nil, err
	}
	return allowed, nil
}

func anys(words []string) []any {
	values := make([]any, len(words))
	for i, word := range words {
		values[i] = word
	}
	return values
}

const tolerableSkew = 2 * time.Second

func (p *primary) checkWrites(ctx context.Context, tag string) {
	sent := time.Now()
	serverMS, err := p.rdb.Eval(ctx, writeScript, []string{p.engine.Key("sale", tag)}).Int64()
	// The script only deletes, which a full Redis allows.
	if err = cmp.Or(err, p.probe.Err); err != nil {
		p.add(Finding{
			Level: Danger, Check: "writes", Summary: fmt.Sprintf("a script cannot write: %.200s", err),
			Risk: "Every order fails.", Fix: "Remove the cause that Redis names.",
		})
		return
	}
	p.ok("writes", "scripts can write")
	at := time.UnixMilli(serverMS)
	if skew := max(sent.Sub(at), time.Until(at)); skew > tolerableSkew {
		p.add(Finding{
			Level: Warning, Check: "clock", Summary: fmt.Sprintf("Redis's clock and this machine's are %v apart", skew.Round(time.Second)),
			Risk: "Sales start and end by Redis's clock.", Fix: "Run NTP on both.",
		})
	}
}
