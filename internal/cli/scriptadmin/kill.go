package scriptadmin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/redisurl"
)

// killTimeout outlasts the 5 s for which a server with a running script answers nothing.
const killTimeout = 15 * time.Second

var errUnkillable = engine.NewError(engine.ErrRefused, "unkillable",
	"the script has already written, or came from a primary, and stopping it would leave its work half done. "+
		"Wait for it to end, or fail over to a replica. The last resort is SHUTDOWN NOSAVE, which loses what is not on disk")

// Kill stops the running script on each primary. The client comes from a URL, and need not have connected.
func Kill(ctx context.Context, rdb redis.UniversalClient) ([]Status, error) {
	visited, err := engine.Await(ctx, func() ([]Status, error) {
		if cluster, ok := rdb.(*redis.ClusterClient); ok {
			return killOnCluster(ctx, cluster), nil
		}
		primary := rdb.(*redis.Client) // a URL gives no third kind
		return []Status{killScript(ctx, primary)}, nil
	})
	if err != nil {
		return nil, engine.Unavailable(err)
	}
	return visited, nil
}

// killOnCluster starts with the nodes in the URL, as they may be too busy to name the others.
func killOnCluster(ctx context.Context, cluster *redis.ClusterClient) (visited []Status) {
	options := cluster.Options()
	var mu sync.Mutex
	results := map[string]Status{}
	visit := func(ctx context.Context, node *redis.Client) error {
		result := killScript(ctx, node)
		mu.Lock()
		defer mu.Unlock()
		if earlier, seen := results[result.Address]; !seen || earlier.Value != "killed" {
			results[result.Address] = result
		}
		return nil
	}
	for _, address := range options.Addrs {
		seed := redis.NewClient(&redis.Options{Addr: address, Username: options.Username, Password: options.Password, TLSConfig: options.TLSConfig})
		_ = visit(ctx, seed)
		_ = seed.Close()
	}
	if err := cluster.ForEachMaster(ctx, visit); err != nil {
		results["other primaries"] = Status{Address: "other primaries", Err: err}
	}
	for _, address := range slices.Sorted(maps.Keys(results)) {
		visited = append(visited, results[address])
	}
	return visited
}

func killScript(ctx context.Context, node *redis.Client) Status {
	from := node.Options()
	bare := redis.NewClient(&redis.Options{
		Network: from.Network, Addr: from.Addr, Dialer: from.Dialer, Username: from.Username, Password: from.Password,
		ReadTimeout: killTimeout, MaxRetries: -1, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	defer bare.Close()

	err := bare.ScriptKill(ctx).Err()
	if err != nil && strings.Contains(err.Error(), "FUNCTION KILL") {
		err = bare.FunctionKill(ctx).Err()
	}
	outcome := Status{Address: redisurl.Address(node)}
	switch {
	case err == nil:
		outcome.Value = "killed"
	case redis.HasErrorPrefix(err, "NOTBUSY"):
		outcome.Value = "idle"
	case redis.HasErrorPrefix(err, "UNKILLABLE"):
		outcome.Value, outcome.Err = "unkillable", fmt.Errorf("Redis says UNKILLABLE: %w", errUnkillable) //nolint:staticcheck // Redis is a name.
	default:
		outcome.Err = err
	}
	return outcome
}
