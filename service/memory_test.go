package service

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// LiveHeap is exported for the package's other tests.
func LiveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// repeat formats each member with its number and the wake's.
func repeat(member string, count, wake int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(wake)).Replace(member)
	}
	return strings.Join(members, ",")
}

func TestTheAccountsCoverTheHeap(t *testing.T) {
	const asJSON, asExtra, asRows = `{"stateJson":%q}`, `{"kernel":{"wake":{"extra":%s}}}`, `{"kernel":{"positions":%s}}`
	const slack = 256 << 10 // for what the runtime and the tokenizer allocate meanwhile
	limits := DefaultLimits()
	_, _ = defaultOptions.counter()
	for _, c := range []struct{ request, state, member string }{
		{asJSON, `{"a":[%s]}`, `@`},
		{asJSON, `{%s}`, `"k#":@`},
		{asJSON, `[%s]`, `{"id":"#-@"}`},
		{asJSON, `[%s]`, `{"id":#,"a":@,"b":{"c":[@]}}`},
		{asJSON, `[%s]`, `[[[[@]]]]`},
		{asJSON, `{"a":[%s]}`, `"@ and a long line of text, with an escape\n"`},
		{asExtra, `{"a":[%s]}`, `{"k":{"k":@}}`},
		{asExtra, `{%s}`, `"k#":@`},
		{asRows, `{"rows":[%s]}`, `{"id":"#","qty":@}`},
	} {
		var wires [2][]byte
		for wake := range wires {
			request := &pb.FrameStreamRequest{}
			if err := protojson.Unmarshal(fmt.Appendf(nil, c.request, fmt.Sprintf(c.state, repeat(c.member, 10_000, wake))), request); err != nil {
				t.Fatal(err)
			}
			wires[wake], _ = proto.Marshal(request)
		}
		before, charged := LiveHeap(), 0
		session := newSession(func(more int) error { charged += more; return nil })
		for _, wire := range wires {
			size, _ := measure(wire, limits)
			charged = session.keptBytes() + size.workBytes(session.keptBytes())
			request, _ := decode(wire, limits)
			ws := &workspace{textBytes: size.textBytes()}
			response, _, err := session.next(ws, request, limits)
			if err != nil {
				t.Fatal(err)
			}
			working := LiveHeap() - before
			runtime.KeepAlive([]any{ws, request, response})
			kept := LiveHeap() - before
			if working > charged+slack || kept > session.keptBytes()+slack {
				t.Errorf("%s: used %d and kept %d, but was charged %d and %d", c.member, working, kept, charged, session.keptBytes())
			}
		}
		runtime.KeepAlive(wires)
	}
}

// A queue that drains leaves one more stale node in the workspace at each frame, each of them pointing
// into another request.
func TestAShrinkingStateDoesNotPinItsOldRequests(t *testing.T) {
	// A busy server's workspace is always in use when a collection comes, and so is never freed by one.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	stream, padding := newInProcess(newBareService()), strings.Repeat("x ", 100_000)
	_, _ = defaultOptions.counter()
	before := LiveHeap()
	var wire []byte
	for size := 200; size > 0; size-- {
		wire = encodeState(`{"padding":"` + padding + `","queue":[` + repeat("#", size, 0) + `]}`)
		stream.frame(t, wire)
	}
	size, _ := measure(wire, DefaultLimits())
	inUse := borrowWorkspace(size.workBytes(stream.session.keptBytes()))
	if grown := LiveHeap() - before; grown > 2*leastAllowance {
		t.Errorf("the heap has grown by %d bytes", grown)
	}
	runtime.KeepAlive(inUse)
}
