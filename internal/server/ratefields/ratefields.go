// Package ratefields writes the header fields of draft-ietf-httpapi-ratelimit-headers.
package ratefields

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/limit"
)

// Fields describes the decisions of one set of rules.
type Fields struct {
	names  []string // as structured-field strings
	policy string
}

// A month has no one length, so its policy gives no window.
var periodLength = map[limit.Period]time.Duration{limit.Hour: time.Hour, limit.Day: 24 * time.Hour, limit.Week: 7 * 24 * time.Hour}

// New returns the Fields of a limiter's rules.
func New(rules []limit.Rule) Fields {
	names, policies := make([]string, len(rules)), make([]string, len(rules))
	for i, rule := range rules {
		names[i] = fieldString(rule.Name)
		policies[i] = fmt.Sprintf("%s;q=%d", names[i], rule.Limit)
		// The field has whole seconds only, and a rounded window would state another rate.
		if window := max(rule.Window, periodLength[rule.Calendar]); window > 0 && window%time.Second == 0 {
			policies[i] += fmt.Sprintf(";w=%d", window/time.Second)
		}
	}
	return Fields{names: names, policy: strings.Join(policies, ", ")}
}

// fieldString quotes a name. Such strings are ASCII, so other bytes are percent-encoded.
func fieldString(name string) string {
	var ascii []byte
	for _, b := range []byte(name) {
		if b > '~' || b == '%' {
			ascii = fmt.Appendf(ascii, "%%%02X", b)
		} else {
			ascii = append(ascii, b)
		}
	}
	return strconv.Quote(string(ascii))
}

// Set adds to the lists, which an outer limiter may have begun.
func (f *Fields) Set(header http.Header, decision limit.Decision) {
	header.Add("Ratelimit-Policy", f.policy)
	if decision.Outage == nil {
		value := make([]byte, 0, 128)
		for i, rule := range decision.Rules {
			if i > 0 {
				value = append(value, ", "...)
			}
			value = strconv.AppendInt(append(append(value, f.names[i]...), ";r="...), rule.Remaining, 10)
			value = strconv.AppendInt(append(value, ";t="...), seconds(cmp.Or(rule.RetryAfter, rule.ResetAfter)), 10)
		}
		header.Add("Ratelimit", string(value))
	}
	if !decision.Allowed && !decision.Never {
		header.Set("Retry-After", strconv.FormatInt(seconds(decision.RetryAfter), 10))
	}
}

// seconds rounds up, so that a client that obeys is not refused again.
func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }
