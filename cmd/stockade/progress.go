package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// unknownTotal makes a progress bar a counter.
const unknownTotal = -1

// progress is a bar on standard error, which shows only on a terminal.
type progress struct{ bar *progressbar.ProgressBar }

func startProgress(label string, total int64) progress {
	if !isTerminal(os.Stderr) || total == 0 {
		return progress{}
	}
	return progress{progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWidth(24),
		progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

func (p progress) set(done int64) {
	if p.bar != nil {
		_ = p.bar.Set64(done)
	}
}

// end erases the bar.
func (p progress) end() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
