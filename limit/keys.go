package limit

import (
	"crypto/sha1"
	"strconv"
	"strings"
)

// shardCount is how many hash tags the keys are spread over: enough to load the
// primaries of a Cluster evenly, and few enough for calls to share a slot's batch.
const shardCount = 32

var colonEscaper = strings.NewReplacer("%", "%25", ":", "%3A")

func shardOf(key string) int {
	return int(sha1.Sum([]byte(key))[0]) % shardCount
}

// keyPrefixes holds the start of one kind of Redis key, for each shard.
type keyPrefixes [shardCount]string

func newKeyPrefixes(prefix, kind string) *keyPrefixes {
	var prefixes keyPrefixes
	for shard := range prefixes {
		prefixes[shard] = prefix + kind + ":{" + strconv.Itoa(shard) + "}:"
	}
	return &prefixes
}
