package kernelframe

import (
	"math/bits"
	"sync"
	"weak"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/kernel"
)

// workspace is the memory for making one frame. A session borrows one only while it makes a frame, so
// an idle session costs just its Footprint.
type workspace struct {
	builder kernel.Builder
	encoder encoder.Workspace

	pool   *sync.Pool
	handle *weak.Pointer[workspace]
	// allowance is how many more bytes of state it may handle before it is dropped. Its buffers are
	// not wiped, so they can keep old states alive, and the allowance bounds how many.
	allowance int
}

// workspaces has a pool for states of up to 16 KiB, 32 KiB and so on, so that small frames do not keep
// a large workspace alive. The pools hold them weakly: any garbage collection frees the idle ones.
var workspaces [bits.UintSize]sync.Pool

func borrowWorkspace(bytes int) *workspace {
	pool := &workspaces[bits.Len(uint(bytes>>14))]
	for idle := pool.Get(); idle != nil; idle = pool.Get() {
		if ws := idle.(*weak.Pointer[workspace]).Value(); ws != nil {
			return ws
		}
	}
	ws := &workspace{pool: pool, allowance: max(8<<20, 12*bytes)}
	ws.handle = new(weak.Make(ws))
	return ws
}

func (ws *workspace) discard() { ws.allowance = 0 }

func (ws *workspace) giveBack(handled int) {
	if ws.allowance -= handled; ws.allowance > 0 {
		ws.pool.Put(ws.handle)
	}
}
