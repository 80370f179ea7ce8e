package doctor

import (
	"fmt"
	"slices"
	"strings"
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
}

// Report is what Check found.
type Report struct {
	// Ready means that no finding is a Danger.
	Ready    bool      `json:"ready"`
	Findings []Finding `json:"findings"`
}

// NewReport sums up findings.
func NewReport(findings []Finding) Report {
	return Report{Ready: !slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Danger }), Findings: findings}
}

// notes gathers the findings about one subject.
type notes struct {
	subject  string
	findings []Finding
}

func (n *notes) add(f Finding) {
	if f.Subject == "" {
		f.Subject = n.subject
	}
	n.findings = append(n.findings, f)
}

func (n *notes) ok(check, format string, args ...any) {
	n.add(Finding{Level: OK, Check: check, Summary: fmt.Sprintf(format, args...)})
}

func (n *notes) unchecked(check string, cause error) {
	reason, _, _ := strings.Cut(cause.Error(), ", with args beginning")
	n.add(Finding{Level: Note, Check: check, Summary: fmt.Sprintf("not checked: %.120s", reason)})
}
