package serverfile

import (
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/limit"
)

var policyFields = []yamlfile.Field[limit.Config]{
	yamlfile.Nested[limit.Config]("rules").Required(),
	yamlfile.Value("on_outage", yamlfile.AsTyped[limit.OutagePolicy], func(c *limit.Config) *limit.OutagePolicy { return &c.OnOutage }),
	yamlfile.Value("outage_after", yamlfile.Duration, func(c *limit.Config) *time.Duration { return &c.OutageAfter }),
}

var ruleFields = []yamlfile.Field[limit.Rule]{
	yamlfile.Value("name", yamlfile.AsTyped[string], func(r *limit.Rule) *string { return &r.Name }).Required(),
	yamlfile.Value("limit", yamlfile.WholeNumber, func(r *limit.Rule) *int64 { return &r.Limit }).Required(),
	yamlfile.Value("window", yamlfile.Duration, func(r *limit.Rule) *time.Duration { return &r.Window }),
	yamlfile.Value("algorithm", yamlfile.AsTyped[limit.Algorithm], func(r *limit.Rule) *limit.Algorithm { return &r.Algorithm }),
	yamlfile.Value("burst", yamlfile.WholeNumber, func(r *limit.Rule) *int64 { return &r.Burst }),
	yamlfile.Value("calendar", yamlfile.AsTyped[limit.Period], func(r *limit.Rule) *limit.Period { return &r.Calendar }),
	yamlfile.Value("zone", yamlfile.AsTyped[string], func(r *limit.Rule) *string { return &r.Zone }),
	yamlfile.Value("key", yamlfile.AsTyped[string], func(r *limit.Rule) *string { return &r.Key }),
	yamlfile.Value("ban", yamlfile.Duration, func(r *limit.Rule) *time.Duration { return &r.Ban }),
}

func (r reader) policies(node *yaml.Node) map[string]limit.Config {
	entries := r.Names(node, "policies")
	if len(entries) > maxEntries {
		r.Mistake(node.Line, "there are %d policies; the most is %d", len(entries), maxEntries)
		return nil
	}
	policies := map[string]limit.Config{}
	for _, entry := range entries {
		r.Check(entry.Line, checkName(entry.Name))
		policies[entry.Name] = r.policy(entry)
	}
	return policies
}

// policy reads a list of rules, or fields that hold one. A rule's fields only make
// sense together, so it is checked once they have all been read without a mistake.
func (r reader) policy(entry yamlfile.Named) (config limit.Config) {
	before, rules := r.Count(), entry.Value
	if rules.Kind == yaml.MappingNode {
		rules = yamlfile.ReadMapping(r.Reader, rules, "a policy that is not a list of rules", policyFields, &config, nil)["rules"]
	}
	for _, node := range r.List(rules, "a policy's rules", "name: ") {
		var rule limit.Rule
		beforeRule := r.Count()
		if yamlfile.ReadMapping(r.Reader, node, "a rule", ruleFields, &rule, nil); r.Count() == beforeRule {
			r.checkLimit(node.Line, limit.Config{Rules: []limit.Rule{rule}})
		}
		if config.Rules = append(config.Rules, rule); r.Full() {
			break
		}
	}
	if r.Count() == before {
		r.checkLimit(entry.Line, config)
	}
	return config
}

func (r reader) checkLimit(line int, config limit.Config) {
	_, err := limit.New(r.client, config)
	r.Check(line, err)
}
