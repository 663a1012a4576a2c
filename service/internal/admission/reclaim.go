package admission

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// overshoot is how far past Go's memory limit a large allocation may go without waiting.
const overshoot = 32 << 20

// allocating makes each large allocation show in the figures that the next one reads.
var allocating sync.Mutex

// makeRoom collects garbage now, if so many more bytes would take the process well past Go's memory
// limit. The budget is free again as soon as streams end, but their memory is not, and that limit is
// soft: a burst of large requests just after a mass disconnection can outrun the collector.
func makeRoom(bytes int, allocate func()) {
	allocating.Lock()
	defer allocating.Unlock()
	figures := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/gc/gomemlimit:bytes"},
	}
	metrics.Read(figures)
	if resident := figures[0].Value.Uint64() - figures[1].Value.Uint64(); resident+uint64(bytes) > figures[2].Value.Uint64()+overshoot {
		debug.FreeOSMemory()
	}
	allocate()
}
