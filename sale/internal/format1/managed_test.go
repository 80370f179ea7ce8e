package format1_test

import (
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
)

func TestLargeSalesUpgradeWithinTheLimitsOfAManagedServer(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s, old := stores{server.URL(), sqltest.NewSQLite(t)}, oldSales(redistest.MaxArguments+1)
	s.writeSales(t, old, false)
	managed := redistest.StartManaged(t, server)
	s.redisURL = managed.URL()
	sales := s.open(t)
	must(0, sales.Load(ctx))(t)
	for _, o := range old {
		o.wantWhole(t, sales)
	}
	if widest := managed.Widest(); widest > redistest.MaxArguments {
		t.Errorf("a command had %d arguments", widest)
	}
}
