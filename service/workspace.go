package service

import (
	"math/bits"
	"sync"
	"weak"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/kernel"
)

// workspace is the memory for making one frame. Streams borrow one only while they have a request,
// so a quiet stream costs just its kernel.
type workspace struct {
	builder   kernel.Builder
	encoder   encoder.Workspace
	textBytes int // that the frame in hand has been charged for

	pool   *sync.Pool
	handle *weak.Pointer[workspace]
	// allowance is how many more bytes of requests and kernels it may see. Reused buffers are not
	// wiped, so their stale ends can keep any of those alive until the workspace itself goes.
	allowance int
}

// workspaces has a pool for frames of up to 1 MiB, 2 MiB and so on. In one pool, small frames would
// keep alive a workspace that a large one had grown. Nothing is charged for an idle workspace, so the
// pools hold them weakly, and any collection frees them.
var workspaces [bits.UintSize]sync.Pool

const leastAllowance = 8 << 20

func borrowWorkspace(work int) *workspace {
	pool := &workspaces[bits.Len(uint(work>>20))]
	for idle := pool.Get(); idle != nil; idle = pool.Get() {
		if ws := idle.(*weak.Pointer[workspace]).Value(); ws != nil {
			return ws
		}
	}
	ws := &workspace{pool: pool, allowance: max(leastAllowance, work)}
	ws.handle = new(weak.Make(ws))
	return ws
}

// giveBack ends a frame whose request and kernels took so many bytes.
func (ws *workspace) giveBack(seen int) {
	if ws.allowance -= seen; ws.allowance > 0 {
		ws.pool.Put(ws.handle)
	}
}
