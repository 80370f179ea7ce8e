package main

import (
	"os"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
)

func TestMain(m *testing.M) {
	workIfAsked()
	os.Exit(m.Run())
}

func TestTheSameFaultsBreakOnlyTheNaiveSolutions(t *testing.T) {
	t.Parallel()
	o := options{duration: 3 * time.Second, seed: 1, topologies: []string{standalone}, database: "sqlite"}
	t.Run("Stockade", func(t *testing.T) {
		t.Parallel()
		if result := run(t, o); result.Violations > 0 || result.Operations == 0 || result.Faults == 0 {
			t.Error(result)
		}
	})
	t.Run("a bare script and SET NX", func(t *testing.T) {
		t.Parallel()
		o := o
		o.naive = true
		if result := run(t, o); result.ByViolation[history.Lost] == 0 || result.ByViolation[history.StaleWrite] == 0 {
			t.Error(result)
		}
	})
}
