// Package gcpace suits the garbage collector to a server.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by this much between collections, or by minGCPercent if that is more.
const (
	gcHeadroom   = 48 << 20
	minGCPercent = 20
	maxGCPercent = 1000
)

// Start paces the whole process's collector from now on, unless
// GOGC is set. By default a small heap is collected dozens of times a second,
// and one that is mostly connections' buffers is allowed to double.
func Start() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	live := samples[0].Value.Uint64() + samples[1].Value.Uint64()
	debug.SetGCPercent(int(min(max(100*gcHeadroom/(live+1), minGCPercent), maxGCPercent)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { Start() }, struct{}{}) // after the next collection
}
