package admission

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/heap"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/service/internal/typed"
)

// repeat formats each member with its number and the wake's.
func repeat(member string, count, wake int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(wake)).Replace(member)
	}
	return strings.Join(members, ",")
}

// atTheEnd measures the heap when a session last looks at its context, with the whole frame in hand.
type atTheEnd struct {
	context.Context
	live int
}

func (a *atTheEnd) Err() error {
	if _, file, _, _ := runtime.Caller(1); filepath.Base(file) == "kernelframe.go" {
		a.live = heap.Live()
	}
	return nil
}

func TestTheAccountsCoverTheHeap(t *testing.T) {
	const asJSON, asExtra, asRows = `{"stateJson":%q}`, `{"kernel":{"wake":{"extra":%s}}}`, `{"kernel":{"positions":%s}}`
	const slack = 256 << 10 // for what the runtime and the tokenizer allocate meanwhile
	limits := kernelframe.DefaultLimits()
	_, _ = tokens.CL100K()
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
		before, session := heap.Live(), &kernelframe.Session{Limits: limits}
		for _, wire := range wires {
			size, _ := measure(wire, limits)
			charged := keptBytes(session) + size.workBytes(keptBytes(session))
			request, _ := decode(wire, limits)
			wake, peak := kernelframe.Wake{State: request.GetStateJson()}, &atTheEnd{Context: t.Context()}
			if request.GetKernel() != nil {
				wake.Source = typed.Kernel{Kernel: request.GetKernel()}
			}
			grow := func(more int) error { charged += more; return nil }
			if err := withinText(session, size.textBytes(), grow, func() error { _, err := session.Next(peak, wake); return err }); err != nil {
				t.Fatal(err)
			}
			runtime.KeepAlive(request)
			working, kept := peak.live-before, heap.Live()-before
			if working < kept || working > charged+slack || kept > keptBytes(session)+slack {
				t.Errorf("%s: used %d and kept %d, but was charged %d and %d", c.member, working, kept, charged, keptBytes(session))
			}
		}
		runtime.KeepAlive(wires)
	}
}
