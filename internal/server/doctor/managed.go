package doctor

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
)

// judgeMissingWait runs WAIT itself, as a proxy can lack a command that the ACL allows.
func (p *primary) judgeMissingWait(ctx context.Context, online int) (finding Finding, missing bool) {
	configured := p.engine.Config().Replicas
	if online == 0 && configured <= 0 || !engine.Declined(p.rdb.Do(ctx, "wait", 0, 1).Err()) {
		return finding, false
	}
	weak := p.exposed.all()
	finding = Finding{Check: "replicas", Summary: fmt.Sprintf("%d online, but the server does not run WAIT", online)}
	if configured < 0 {
		finding.Level, finding.Fix = Warning, "Keep sales committed, and guard what locks protect with their fences."
		finding.Risk = "A failover can forget a held lock, and the last orders of sales that are not committed" + inUse(weak) + "."
	} else {
		finding.Level, finding.Fix = dangerFor(weak), "Allow WAIT, or set --replicas=-1 and accept that a failover can forget the last of those."
		finding.Risk = "Locks, counters' adds, and sales that are not committed" + inUse(weak) + " are refused."
	}
	return finding, true
}

// hidesPolicyFromScripts reports whether a server runs scripts, but tells them no eviction policy.
// Stockade's own processes then ask from outside, which a Function cannot.
func hidesPolicyFromScripts(ctx context.Context, primary *redis.Client) bool {
	const probe = `local info = redis.pcall('INFO', 'memory')
return type(info) == 'string' and string.find(info, 'maxmemory_policy:') or 0`
	position, err := primary.Eval(ctx, probe, nil).Int()
	return err == nil && position == 0
}

func (p *primary) checkPolicyInScripts(ctx context.Context) {
	if hidesPolicyFromScripts(ctx, p.rdb) {
		p.add(Finding{
			Level: Note, Check: "eviction", Summary: "scripts cannot read the policy",
			Risk: "Locks that are taken through FCALL are granted even if Redis could evict them.",
			Fix:  "Keep maxmemory-policy at noeviction or volatile-*.",
		})
	}
}

// WarnOfUncheckedLocks logs that finding, for whoever installs Stockade's Functions.
func WarnOfUncheckedLocks(ctx context.Context, client *stockade.Client) {
	e := (*engine.Engine)(client)
	// A primary that does not answer has failed the install too.
	_ = e.EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
		if hidesPolicyFromScripts(ctx, primary) {
			e.Config().Logger.Warn("scripts cannot read maxmemory-policy here, so locks that are taken through FCALL are " +
				"granted even if Redis could evict them: keep it at noeviction or volatile-*")
		}
		return nil
	})
}
