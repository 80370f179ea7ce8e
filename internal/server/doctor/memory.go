package doctor

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	bytesPerOrder = 200
	// Shares of the memory limit, in percent.
	tightMemory = 80
	fullMemory  = 98
)

// checkEviction relies on this: sales and locks have no TTL, and limits and counters do.
func (p *primary) checkEviction() {
	policy, limited := p.info["maxmemory_policy"], p.info.number("maxmemory") > 0
	finding := Finding{Check: "eviction", Summary: "maxmemory-policy is " + policy, Fix: "Set maxmemory-policy to noeviction."}
	switch {
	case policy == "":
		finding = Finding{Level: Note, Check: "eviction", Summary: "not checked: INFO does not show the policy"}
	case policy == "noeviction":
		finding.Level, finding.Fix = OK, ""
	case !limited:
		finding.Level = Note
		finding.Risk = "Nothing is evicted now, but keys could be once maxmemory is set."
	case strings.HasPrefix(policy, "volatile-"):
		finding.Level = Note
		finding.Risk = "Sales and locks are safe. When memory is full, rate limits and counters can be evicted, and start afresh."
	default:
		finding.Level = dangerFor(p.exposed.all())
		finding.Risk = "Locks are refused. When memory is full a whole sale can be evicted: a committed one waits for its rebuild, " +
			"and any other loses orders" + inUse(p.exposed.all()) + "."
	}
	p.add(finding)
}

func (p *primary) checkMemory() {
	used, limit, of := p.info.number("used_memory")-p.info.number("mem_not_counted_for_evict"), p.info.number("maxmemory"), "maxmemory"
	limited := limit > 0
	if !limited {
		limit, of = p.info.number("total_system_memory"), "the machine's memory; maxmemory is not set"
	}
	if limit == 0 {
		p.add(Finding{Level: Note, Check: "memory", Summary: size(used) + " used; INFO does not show a limit"})
		return
	}
	finding := Finding{Level: OK, Check: "memory", Summary: fmt.Sprintf("%s used of %s (%s)", size(used), size(limit), of)}
	if percent := used * 100 / limit; percent >= tightMemory {
		finding.Level, finding.Fix = Warning, "Give Redis more memory, or delete sales that have ended."
		finding.Risk = fmt.Sprintf("That leaves room for about %s more orders.", humanize.Comma(max(limit-used, 0)/bytesPerOrder))
		if limited && percent >= fullMemory && !p.canEvict() {
			finding.Level, finding.Risk = Danger, "A full Redis refuses every order."
		}
	}
	p.add(finding)
}

// canEvict reports whether the server has a way to make room.
func (p *primary) canEvict() bool {
	policy := p.info["maxmemory_policy"]
	if !strings.HasPrefix(policy, "volatile-") {
		return strings.HasPrefix(policy, "allkeys-")
	}
	for field, value := range p.info {
		if strings.HasPrefix(field, "db") && !strings.Contains(value, ",expires=0,") {
			return true
		}
	}
	return false
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
