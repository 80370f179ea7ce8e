package faulttest

import (
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

const homeKey = "stockade:sale:{" + saleName + "}"

// failOver kills a primary whose replica lacks acknowledged orders.
func failOver(primary *redistest.Server, crowds []*crowd) {
	primary.Isolate()
	awaitOrders(crowds...)
	primary.Kill()
	awaitOrders(crowds...)
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	dsn, deployment := sqltest.NewPostgres(t), redistest.StartSentinel(t)
	r := newRig(t, deployment.URL(), dsn, sale.Spec{})
	crowds := r.underLoad()
	failOver(deployment.Primary(), crowds)
	r.finish()
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	dsn, cluster := sqltest.NewMySQL(t), redistest.StartCluster(t, 3, 1)
	r := newRig(t, cluster.URL(), dsn, sale.Spec{Shards: 3})
	crowds := r.underLoad()
	failOver(cluster.PrimaryFor(homeKey), crowds)
	r.finish()
}

func TestSlotMigratesUnderLoad(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0)
	r := newRig(t, cluster.URL(), sqltest.NewSQLite(t), sale.Spec{Shards: 3})
	crowds := r.underLoad()
	before := r.epochs()
	migration := cluster.BeginMigration(homeKey)
	awaitOrders(crowds...)
	if moved := migration.MoveKeys(10); moved != 1 {
		t.Fatalf("%d keys moved", moved)
	}
	awaitOrders(crowds...)
	migration.Finish()
	awaitOrders(crowds...)
	if after := r.epochs(); after != before {
		t.Errorf("a migration caused %d rebuilds", after-before)
	}

	// A rebuild deletes the key and makes it again, which the old owner may not.
	migration = cluster.BeginMigration(homeKey)
	r.rebuild(sale.RebuildOptions{})
	awaitOrders(crowds...)
	migration.Finish()
	awaitOrders(crowds...)
	r.finish()
}
