// Package heap measures memory for tests.
package heap

import "runtime"

// Live returns the bytes in use after a collection.
func Live() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
