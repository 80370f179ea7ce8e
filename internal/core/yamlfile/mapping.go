package yamlfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxMerged bounds the mappings that one takes fields from with "<<", which may form a cycle.
const maxMerged = 16

type entry struct {
	line  int
	value *yaml.Node
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// entries returns a mapping's own fields, and those that it merges in and does not override.
func (r *Reader) entries(mapping *yaml.Node) map[string]entry {
	all := map[string]entry{}
	pending := []*yaml.Node{mapping}
	for merged := 0; len(pending) > 0; merged++ {
		next := resolved(pending[0])
		if next.Kind != yaml.MappingNode || merged > maxMerged {
			r.Mistake(pending[0].Line, `"<<" must name up to %d other mappings, as in "<<: *first"`, maxMerged)
			break
		}
		own := r.ownEntries(next)
		pending = pending[1:]
		if from, merges := own["<<"]; merges && from.value.Kind == yaml.SequenceNode {
			pending = slices.Concat(from.value.Content, pending)
		} else if merges {
			pending = slices.Insert(pending, 0, from.value)
		}
		delete(own, "<<")
		maps.Copy(own, all)
		all = own
	}
	return all
}

func (r *Reader) ownEntries(mapping *yaml.Node) map[string]entry {
	own := map[string]entry{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		name, line := resolved(pair[0]).Value, pair[0].Line
		if first, repeated := own[name]; repeated {
			r.Mistake(line, "the field %.60q already stands on line %d", name, first.line)
			continue
		}
		own[name] = entry{line, resolved(pair[1])}
	}
	return own
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// refuseUnknown returns the known fields that are there under another spelling.
func (r *Reader) refuseUnknown(given map[string]entry, what string, known []string) (meant map[string]bool) {
	unknown := slices.DeleteFunc(slices.Collect(maps.Keys(given)), func(name string) bool { return slices.Contains(known, name) })
	slices.SortFunc(unknown, func(a, b string) int { return cmp.Or(cmp.Compare(given[a].line, given[b].line), cmp.Compare(a, b)) })
	meant = map[string]bool{}
	for _, name := range unknown {
		like := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(separators.Replace(k), separators.Replace(name)) })
		if like < 0 {
			r.Mistake(given[name].line, "unknown field %.60q; %s has %s", name, what, strings.Join(known, ", "))
			continue
		}
		meant[known[like]] = true
		r.Mistake(given[name].line, "unknown field %.60q; did you mean %s?", name, known[like])
	}
	return meant
}
