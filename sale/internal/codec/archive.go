package codec

import (
	"crypto/sha1"
	"math/bits"
	"strconv"
)

// Archive is the record of what has retired from a shard: see lua/model/archive.lua.
type Archive struct {
	Digests, Buckets int64
	// Retired is the last entry whose orders have retired, and NextMS the time of the next, or 0.
	Retired, NextMS int64
	// RebuiltBefore is the first entry after a rebuild that left orders in SQL.
	RebuiltBefore int64
}

// The size of a digest, and how many a bucket holds on average.
const (
	DigestSize       = 5
	DigestsPerBucket = 128
)

// Encode returns the record.
func (a Archive) Encode() string {
	return string(writer{}.number(6, a.Digests).number(4, a.Buckets).number(6, a.Retired).number(6, a.NextMS).number(6, a.RebuiltBefore))
}

// DecodeArchive reads the record.
func DecodeArchive(record string) (Archive, error) {
	return decodeOptional("archive", record, func(r *reader) Archive {
		return Archive{Digests: r.unsigned(6), Buckets: r.unsigned(4), Retired: r.unsigned(6), NextMS: r.unsigned(6), RebuiltBefore: r.unsigned(6)}
	})
}

// AppendDigest adds the digest of a field or a buyer's name.
func AppendDigest(digests []byte, name string) []byte {
	sum := sha1.Sum([]byte(name))
	return append(digests, sum[4], sum[3], sum[2], sum[1], sum[0])
}

// BucketOf returns the number of the bucket for the digest that text starts with.
func BucketOf(text string, buckets int64) int64 {
	r := reader{rest: text}
	span := int64(1) << bits.Len64(uint64(buckets-1))
	number := r.unsigned(DigestSize) & (span - 1)
	if number >= buckets {
		number -= span / 2
	}
	return number
}

// BucketField holds a bucket of digests.
func BucketField(number int64) string { return "\td:" + strconv.FormatInt(number, 10) }
