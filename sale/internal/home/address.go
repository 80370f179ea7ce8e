package home

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
)

// go-redis gives every Sentinel client this address, and does not tell the sentinels' or the primary's name.
const sentinelPlaceholder = "FailoverClient"

// address names this process's Redis, so that it is known again when it has lost its data.
func (k *Keeper) address(ctx context.Context) (string, error) {
	if cluster, ok := k.engine.Redis().(*redis.ClusterClient); ok {
		seeds := slices.Sorted(slices.Values(cluster.Options().Addrs))
		return strings.Join(seeds, ",") + machineOf(seeds...), nil
	}
	options := k.engine.Redis().(*redis.Client).Options()
	addr := options.Addr
	if addr == sentinelPlaceholder {
		ctx, cancel := k.queryContext(ctx)
		defer cancel()
		primary, err := options.Dialer(ctx, "tcp", addr)
		if err != nil {
			return "", engine.Unavailable(err)
		}
		defer primary.Close()
		addr = primary.RemoteAddr().String()
	}
	return fmt.Sprintf("%s/%d%s", addr, options.DB, machineOf(addr)), nil
}

// machineOf names this machine if one of the addresses means another server on each, as localhost does.
func machineOf(addrs ...string) string {
	isLocal := func(addr string) bool {
		host, _, err := net.SplitHostPort(addr)
		isSocket := err != nil
		return isSocket || host == "" || host == "localhost" || net.ParseIP(host).IsLoopback()
	}
	if !slices.ContainsFunc(addrs, isLocal) {
		return ""
	}
	machine, _ := os.Hostname()
	return " on " + machine
}

// followPrimary keeps the home's address up to date through Sentinel's failovers. That costs a connection, so it looks seldom.
func (k *Keeper) followPrimary(ctx context.Context, home journal.Home) {
	const everyBeats = 20
	client, ok := k.engine.Redis().(*redis.Client)
	if !ok || client.Options().Addr != sentinelPlaceholder || home.Beats%everyBeats != 0 {
		return
	}
	if address, err := k.address(ctx); err == nil && address != home.Address {
		_ = k.store.ClaimHome(ctx, k.prefix(), home, journal.Home{ID: home.ID, Address: address, Beats: home.Beats}) // else next time
	}
}
