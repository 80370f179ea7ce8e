package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/server/health"
)

// Level says how much a finding matters.
type Level string

const (
	// OK is a check that passed.
	OK Level = "ok"
	// Note is worth knowing, or a check that could not be made.
	Note Level = "note"
	// Warning could cost speed or availability, or affects what may not be in use.
	Warning Level = "warning"
	// Danger means that a sale can fail, or lose what it acknowledged.
	Danger Level = "danger"
)

// Finding is the result of one check.
type Finding struct {
	Level Level `json:"level"`
	// Check is a stable name, such as "eviction".
	Check string `json:"check"`
	// Subject is the address of a primary or the name of a sale. It is empty for the whole deployment.
	Subject string `json:"subject,omitempty"`
	Summary string `json:"summary"`
	Risk    string `json:"risk,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// At is when the check ended, and TookMS how long it ran. Checks that share one reading count it in the first.
	At     time.Time `json:"at"`
	TookMS float64   `json:"took_ms"`
}

// Report is what Check found.
type Report struct {
	// Ready means that no finding is a Danger.
	Ready bool `json:"ready"`
	// Status is the state that the metrics and the console show.
	Status health.Status `json:"status"`
	// At is when the last check ended.
	At       time.Time `json:"at"`
	Findings []Finding `json:"findings"`
}

// With returns the report with more findings.
func (r Report) With(findings ...Finding) Report {
	r.At, r.Findings = time.Now(), slices.Concat(r.Findings, findings)
	for i, f := range r.Findings {
		if f.At.IsZero() {
			r.Findings[i].At = r.At
		}
	}
	r.Ready = !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Level == Danger })
	return r
}

// notes gathers the findings about one subject.
type notes struct {
	subject  string
	findings []Finding
	began    time.Time // of the check in progress
}

func newNotes(subject string) notes { return notes{subject: subject, began: time.Now()} }

func (n *notes) add(f Finding) {
	if f.Subject == "" {
		f.Subject = n.subject
	}
	f.At = time.Now()
	f.TookMS, n.began = float64(f.At.Sub(n.began).Microseconds())/1000, f.At
	n.findings = append(n.findings, f)
}

func (n *notes) ok(check, format string, args ...any) {
	n.add(Finding{Level: OK, Check: check, Summary: fmt.Sprintf(format, args...)})
}

func (n *notes) unchecked(check string, cause error) {
	reason, _, _ := strings.Cut(cause.Error(), ", with args beginning")
	n.add(Finding{Level: Note, Check: check, Summary: fmt.Sprintf("not checked: %.120s", reason)})
}
