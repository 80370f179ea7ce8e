package doctor

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
)

func (p *primary) checkPersistence(ctx context.Context) {
	appendOnly := p.info["aof_enabled"] == "1"
	if p.info["rdb_last_bgsave_status"] == "err" || appendOnly && p.info["aof_last_write_status"] == "err" {
		p.add(Finding{
			Level: Warning, Check: "persistence", Summary: "the last write to disk failed",
			Risk: "Redis may refuse writes, and a restart would bring back old data.", Fix: "See Redis's log; the disk may be full.",
		})
		return
	}
	if appendOnly {
		p.ok("persistence", "the append-only file is on")
		return
	}
	finding := Finding{Level: Note, Check: "persistence", Summary: "snapshots only", Fix: "Set appendonly to yes."}
	finding.Risk = "After a restart, committed sales are rebuilt whole. Locks, limits and other sales lose what was not saved" + inUse(p.exposed.all()) + "."
	if len(p.exposed.all()) > 0 {
		finding.Level = Warning
	}
	if schedule, err := p.setting(ctx, "save"); err != nil {
		finding.Summary = "no append-only file; CONFIG is blocked, so snapshots are not checked"
	} else if schedule == "" {
		finding.Summary = "nothing is saved to disk"
		if len(p.exposed.redisOnly) > 0 && p.info.number("connected_slaves") == 0 {
			finding.Level, finding.Risk = Danger, "With no replica either, a restart erases every redis-only sale"+inUse(p.exposed.redisOnly)+"."
		}
	}
	p.add(finding)
}

// A replica reports to its primary every second.
const silentReplicaSeconds = 3

var onlineReplica = regexp.MustCompile(`state=online,.*\blag=(\d+)`)

// checkReplicas relies on this: committed sales wait for the ledger, and never for a replica.
func (p *primary) checkReplicas(ctx context.Context) {
	if p.info["role"] == "slave" {
		p.add(Finding{
			Level: Danger, Check: "replicas", Summary: "this server is a replica",
			Risk: "It takes no orders.", Fix: "Use the primary's address, or a redis+sentinel:// URL.",
		})
		return
	}
	online, silent := 0, 0
	for _, value := range p.info {
		if match := onlineReplica.FindStringSubmatch(value); match != nil {
			online++
			if lag, _ := strconv.Atoi(match[1]); lag >= silentReplicaSeconds {
				silent++
			}
		}
	}
	if finding, missing := p.judgeMissingWait(ctx, online); missing {
		p.add(finding)
		return
	}
	awaited := p.engine.Config().Replicas
	if awaited == 0 {
		awaited = online - silent
	}
	finding := Finding{Level: OK, Check: "replicas", Summary: fmt.Sprintf("%d online", online)}
	switch weak := p.exposed.all(); {
	case awaited > online-silent:
		finding.Level, finding.Summary = dangerFor(weak), fmt.Sprintf("writes wait for %d, but only %d can answer", awaited, online-silent)
		finding.Risk = "Locks, and sales that are not committed" + inUse(weak) + ", get unknown outcomes."
		finding.Fix = "Repair or remove the replica, or lower --replicas."
	case silent > 0:
		finding.Level, finding.Summary = dangerFor(weak), fmt.Sprintf("%d of %d have stalled, and writes go on without them", silent, online)
		finding.Risk = "A failover to one can forget a held lock, and orders of sales that are not committed" + inUse(weak) + "."
		finding.Fix = "Repair or remove the replica."
	case online == 0:
		finding.Level, finding.Summary = Note, "none"
		finding.Risk, finding.Fix = "While this server is down, nothing is sold.", "Add a replica, under Sentinel or Cluster."
	case awaited < online:
		finding.Level, finding.Summary = Warning, fmt.Sprintf("%d online, but writes wait for %d", online, max(awaited, 0))
		finding.Risk = "A failover can forget a held lock, and the last orders of sales that are not committed" + inUse(weak) + "."
		finding.Fix = "Leave --replicas unset."
	}
	p.add(finding)
}
