package redisurl

import "github.com/redis/go-redis/v9"

// Address names the server of a client. Under Sentinel, go-redis does not tell which that is.
func Address(node *redis.Client) string {
	if address := node.Options().Addr; address != "FailoverClient" {
		return address
	}
	return "sentinel-primary"
}
