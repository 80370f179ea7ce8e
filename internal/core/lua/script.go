package lua

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"regexp"
	"sort"
	"strconv"
)

// Script is Lua source that is ready to send, and knows where its lines came from.
type Script struct {
	Source string
	SHA    string
	// Timed scripts take the attempt's deadline as their last argument. After it,
	// a plain one must do nothing and return the error "LATE now_us".
	Timed bool
	// Enveloped scripts are Timed, and reply {now_us, result}: see shared/envelope.lua.
	Enveloped bool
	// Resident gives the same code as a Function. It is nil for a plain script.
	Resident func() *Resident

	spans []span
}

// span is a run of lines from one file.
type span struct {
	firstLine int
	file      string
}

// Part is a piece of a plain script. File is empty for generated text.
type Part struct {
	File   string
	Source string
}

// Plain joins parts, each on lines of its own, into a script that the engine
// sends as it is.
func Plain(parts ...Part) *Script {
	var a assembly
	for _, part := range parts {
		a.write(part.Source, part.File)
	}
	return a.script()
}

func newScript(source string, spans []span) *Script {
	sum := sha1.Sum([]byte(source))
	return &Script{Source: source, SHA: hex.EncodeToString(sum[:]), spans: spans}
}

var position = regexp.MustCompile(`@?user_(?:script|function): ?(\d+)`)

// Locate rewrites the positions in an error from Redis as file:line.
func (s *Script) Locate(message string) string {
	return position.ReplaceAllStringFunc(message, func(match string) string {
		line, _ := strconv.Atoi(position.FindStringSubmatch(match)[1])
		i := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].firstLine > line }) - 1
		if i < 0 || s.spans[i].file == "" {
			return match
		}
		return fmt.Sprintf("%s:%d", s.spans[i].file, line-s.spans[i].firstLine+1)
	})
}
