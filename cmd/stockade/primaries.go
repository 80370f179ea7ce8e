package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/stockade-go/stockade/internal/cli/scriptadmin"
)

// primaryStatus is a line of output about a primary.
type primaryStatus struct {
	Primary string `json:"primary"`
	Status  string `json:"status"`
	Detail  string `json:"detail,omitempty"`
}

// statusesOf gives a primary that failed the status "failed", and returns the first failure.
func statusesOf(visited []scriptadmin.Status) (statuses []primaryStatus, failure error) {
	for _, v := range visited {
		status := primaryStatus{Primary: v.Address, Status: v.Value}
		if v.Err != nil {
			status.Status, status.Detail = cmp.Or(v.Value, "failed"), v.Err.Error()
			failure = cmp.Or(failure, v.Err)
		}
		statuses = append(statuses, status)
	}
	return statuses, failure
}

func printStatuses(w io.Writer, statuses []primaryStatus) {
	for _, s := range statuses {
		fmt.Fprintf(w, "%s\t%s\n", s.Primary, strings.TrimSuffix(s.Status+": "+terminalText(s.Detail), ": "))
	}
}

// reportStatuses prints what happened on each primary, and fails if any did.
func (a *app) reportStatuses(visited []scriptadmin.Status) error {
	statuses, failure := statusesOf(visited)
	if err := a.print(map[string][]primaryStatus{"primaries": statuses}, func(w io.Writer) { printStatuses(w, statuses) }); err != nil {
		return err
	}
	return exitAfter(failure)
}
