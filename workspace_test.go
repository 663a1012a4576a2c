package kernelframe

import (
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/internal/testing/heap"
)

// A queue that drains leaves one more stale node in the workspace at each frame, each of them pointing
// into another request.
func TestAShrinkingStateDoesNotPinItsOldRequests(t *testing.T) {
	// A busy server's workspace is always in use when a collection comes, and so is never freed by one.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var session Session
	padding, before, state := strings.Repeat("x ", 100_000), 0, ""
	for size := 200; size > 0; size-- {
		state = `{"padding":"` + padding + `","queue":[` + strings.Repeat("1,", size) + `1]}`
		if _, err := session.Next(t.Context(), Wake{State: state}); err != nil {
			t.Fatal(err)
		}
		if before == 0 {
			before = heap.Live()
		}
	}
	inUse := borrowWorkspace(len(state) + session.Footprint().Bytes)
	if grown := heap.Live() - before; grown > 16<<20 {
		t.Errorf("the heap has grown by %d bytes", grown)
	}
	runtime.KeepAlive(inUse)
}
