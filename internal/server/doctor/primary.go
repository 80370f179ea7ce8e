package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

// primary is one server under examination.
type primary struct {
	notes
	engine  *engine.Engine
	rdb     *redis.Client
	probe   sale.StoreHealth
	exposed exposure
	info    info
}

// info is the reply of INFO, which managed services allow where they block CONFIG.
type info map[string]string

func parseInfo(reply string) info {
	fields := info{}
	for line := range strings.Lines(reply) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields
}

func (i info) number(field string) int64 {
	n, _ := strconv.ParseInt(i[field], 10, 64) // a missing field counts as 0
	return n
}

func (p *primary) check(ctx context.Context) {
	if _, replied := errors.AsType[redis.Error](p.probe.Err); p.probe.Err != nil && !p.probe.Readable && !replied {
		p.add(unreachable(p.subject, p.probe.Err))
		return
	}
	reply, err := p.rdb.Info(ctx).Result()
	if err != nil && !engine.Declined(err) {
		p.add(unreachable(p.subject, err))
		return
	}
	if p.info = parseInfo(reply); p.info["redis_version"] == "" {
		p.lacksInfo(err)
	} else {
		p.checkVersion()
		p.checkCluster(ctx)
		p.checkEviction()
		p.checkMemory()
		p.checkPersistence(ctx)
		p.checkReplicas(ctx)
	}
	p.checkPolicyInScripts(ctx)
	p.checkAccess(ctx)
	p.checkSlowLog(ctx)
	p.checkFunctions(ctx)
}

func (p *primary) lacksInfo(err error) {
	finding := Finding{Level: Note, Check: "version", Summary: "INFO tells nothing, so version, memory, persistence and replicas are not checked"}
	if err != nil && p.engine.Config().Replicas == 0 {
		finding.Level = dangerFor(p.exposed.all())
		finding.Summary = "INFO is not allowed, so replicas cannot be counted, and version, memory and persistence are not checked"
		finding.Risk = "Locks fail, and so do sales that are not committed" + inUse(p.exposed.all()) + "."
		finding.Fix = "Allow INFO, or give the number of replicas with --replicas (-1 for none)."
	}
	p.add(finding)
}

func (p *primary) atLeast(major, minor int) bool {
	var hasMajor, hasMinor int
	_, _ = fmt.Sscanf(p.info["redis_version"], "%d.%d", &hasMajor, &hasMinor)
	return cmp.Or(cmp.Compare(hasMajor, major), cmp.Compare(hasMinor, minor)) >= 0
}

func (p *primary) checkVersion() {
	name := "Redis " + p.info["redis_version"]
	if valkey := p.info["valkey_version"]; valkey != "" {
		name = "Valkey " + valkey
	}
	if p.atLeast(6, 2) {
		p.ok("version", "%s", name)
		return
	}
	p.add(Finding{
		Level: Danger, Check: "version", Summary: name + " is too old",
		Risk: "Stockade's scripts use commands that it lacks.", Fix: "Upgrade to Redis 6.2 or later, or to Valkey.",
	})
}

func (p *primary) checkCluster(ctx context.Context) {
	if p.info["cluster_enabled"] != "1" {
		return
	}
	reply, err := p.rdb.ClusterInfo(ctx).Result()
	cluster := parseInfo(reply)
	_, followsSlots := p.engine.Redis().(*redis.ClusterClient)
	switch {
	case err != nil:
		p.unchecked("cluster", err)
	case cluster["cluster_state"] != "ok":
		p.add(Finding{
			Level: Danger, Check: "cluster", Summary: "this node sees the cluster as down",
			Risk: "It refuses every call.", Fix: "Bring back the failed primary, or assign its slots.",
		})
	case !followsSlots && cluster.number("cluster_size") > 1:
		p.add(Finding{
			Level: Danger, Check: "cluster", Summary: "one node of a cluster, addressed as a standalone server",
			Risk: "Calls for the other nodes' slots fail.", Fix: "Use a redis+cluster:// URL.",
		})
	default:
		p.ok("cluster", "all slots are served")
	}
}

// setting reads one value with CONFIG GET.
func (p *primary) setting(ctx context.Context, name string) (string, error) {
	values, err := p.rdb.ConfigGet(ctx, name).Result()
	if value, found := values[name]; found || err != nil {
		return value, err
	}
	return "", errors.New("the server hides " + name)
}
