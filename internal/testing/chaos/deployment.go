package main

import (
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
)

const (
	standalone = "standalone"
	sentinel   = "sentinel"
	cluster    = "cluster"
)

// Failure detection is quick only during a fault that needs it. Slow cores then
// cause no failover that the checker does not know of.
const (
	quickDetection = time.Second
	slowDetection  = 10 * time.Minute
)

// electing is a deployment that replaces a failed primary.
type electing interface {
	SetFailureTimeout(time.Duration)
	Settle()
}

// deployment is the Redis of one round.
type deployment struct {
	topology string
	nodes    []*redistest.Server // on standalone, the server and a spare
	clients  map[*redistest.Server]*redis.Client
	electing electing // nil on standalone
	sentinel *redistest.Sentinel
	cluster  *redistest.Cluster
	clock    *redistest.Clock // nil in most rounds
}

func startDeployment(tb redistest.TB, topology string) *deployment {
	d := &deployment{topology: topology, clients: map[*redistest.Server]*redis.Client{}}
	switch topology {
	case sentinel:
		d.sentinel = redistest.StartSentinel(tb)
		d.nodes, d.electing = d.sentinel.Nodes, d.sentinel
	case cluster:
		d.cluster = redistest.StartCluster(tb, 3, 1)
		d.nodes, d.electing = d.cluster.Nodes, d.cluster
	default:
		d.nodes = []*redistest.Server{redistest.Start(tb), redistest.Start(tb)}
	}
	for _, node := range d.nodes {
		d.clients[node] = node.Client()
	}
	d.settle()
	return d
}

// settle waits until the deployment is whole, and will stay so.
func (d *deployment) settle() {
	if d.electing != nil {
		d.electing.Settle()
		d.electing.SetFailureTimeout(slowDetection)
		d.electing.Settle()
	}
}

// access says how to reach the deployment, with route giving the address to dial for each server.
func (d *deployment) access(route func(*redistest.Server) string) load.Redis {
	access, servers, entries := load.Redis{Routes: map[string]string{}}, d.nodes, d.nodes[:1]
	switch d.topology {
	case sentinel:
		access.MasterName, entries = redistest.MasterName, d.sentinel.Sentinels
		servers = slices.Concat(servers, entries)
	case cluster:
		access.Cluster, entries = true, d.nodes
	}
	for _, server := range entries {
		access.Addrs = append(access.Addrs, server.Addr)
	}
	for _, server := range servers {
		access.Routes[server.Addr] = route(server)
	}
	return access
}

func direct(server *redistest.Server) string { return server.Addr }

func (d *deployment) primaryFor(key string) *redistest.Server {
	switch d.topology {
	case sentinel:
		return d.sentinel.Primary()
	case cluster:
		return d.cluster.PrimaryFor(key)
	}
	return d.nodes[0]
}

func (d *deployment) replicaOf(primary *redistest.Server) *redistest.Server {
	if d.topology == cluster {
		return d.cluster.ReplicaOf(primary)
	}
	return d.nodes[1-slices.Index(d.nodes, primary)]
}

// database is the SQL server of a run. For SQLite it has none.
type database struct {
	server *sqltest.Server
}

func startDatabase(tb redistest.TB, kind string) database {
	switch kind {
	case "postgres":
		// The machine never crashes, so what the server has written survives without a flush. A short log is quick to replay and copy.
		return database{sqltest.StartPostgres(tb, "-c", "fsync=off", "-c", "full_page_writes=off", "-c", "max_wal_size=64MB")}
	case "mysql":
		return database{sqltest.StartMySQL(tb)}
	}
	return database{}
}

func (d database) newDSN(tb redistest.TB) string {
	if d.server == nil {
		return sqltest.NewSQLite(tb)
	}
	return d.server.NewDatabase()
}
