package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/kernelframe/kernelframe/service"
)

const (
	// leastHeap is how large the heap may always grow before it is collected. Left alone, Go collects a
	// small one so often that a server with few streams spends a tenth of its time on it.
	leastHeap = 48 << 20
	// leastPercent is the room for garbage beside a large heap. It keeps a stream of a small state within 64 KiB.
	leastPercent = 85
)

// newServer also tunes the collector to the server's limits.
func newServer(config service.Config) (*service.Server, error) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(config.Limits.ProcessBytes())
	}
	// Collecting garbage while the vocabulary loads would only delay the first frame.
	defer paceCollections()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	return service.NewServer(config)
}

// paceCollections sets the collector's target now and after each collection, unless GOGC has been set.
func paceCollections() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const goLeast = 4 << 20 // Go scales its own least heap by the same percentage
	debug.SetGCPercent(max(leastPercent, int(100*leastHeap/max(live[0].Value.Uint64(), goLeast))-100))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollections() }, struct{}{})
}
