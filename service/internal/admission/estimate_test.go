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
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/heap"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/service/internal/typed"
)

// repeat formats each member with its number and the wake's.
func repeat(member string, count, wake int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = strings.ReplaceAll(member, "#", fmt.Sprint(i))
	}
	return strings.ReplaceAll(strings.Join(members, ","), "@", fmt.Sprint(wake))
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
			size, _ := measure(wire, &pb.FrameStreamRequest{}, limits)
			charged := KeptBytes(session) + size.workBytes(KeptBytes(session))
			request := &pb.FrameStreamRequest{}
			_ = decode(wire, request, limits)
			wake, peak := kernelframe.Wake{State: request.GetStateJson()}, &atTheEnd{Context: t.Context()}
			if request.GetKernel() != nil {
				wake.Source = typed.Kernel{Kernel: request.GetKernel()}
			}
			grow := func(more int) error { charged += more; return nil }
			if err := withinText(&session.Limits, size.textBytes(), grow, func() error { _, err := session.Next(peak, wake); return err }); err != nil {
				t.Fatal(err)
			}
			runtime.KeepAlive(request)
			working, kept := peak.live-before, heap.Live()-before
			if working < kept || working > charged+slack || kept > KeptBytes(session)+slack {
				t.Errorf("%s: used %d and kept %d, but was charged %d and %d", c.member, working, kept, charged, KeptBytes(session))
			}
		}
		runtime.KeepAlive(wires)
	}
}

// A small delta can make the guards copy a large container, while the last rendering keeps the old one.
func TestTheAccountsCoverAStateThatHardlyMoves(t *testing.T) {
	const slack = 256 << 10
	_, _ = tokens.CL100K()
	wide := repeat(`"k#":1`, 30_000, 0)
	for _, c := range []struct {
		policy kernelframe.Policy
		state  string // given the wake, and a value that moves at wake 1 and then goes back
	}{
		{kernelframe.ConversationCached, `{"l":[{"w":"a","n":%d,"m":%d,"big":{%s,"z":{"y":[{"q":1}]}}},{"w":"b","n":0}]}`},
		{kernelframe.Checkpointed, `{"note":"` + strings.Repeat("a long note ", 20) + `%d","big":{"x":%d,%s}}`},
	} {
		before, session := heap.Live(), &kernelframe.Session{Options: kernelframe.Options{Policy: c.policy}}
		for wake := range 10 {
			back := 0
			if wake == 1 {
				back = 1
			}
			if _, err := session.Next(t.Context(), kernelframe.Wake{State: fmt.Sprintf(c.state, min(wake/2, 1), back, wide)}); err != nil {
				t.Fatal(err)
			}
			if kept := heap.Live() - before; kept > KeptBytes(session)+slack {
				t.Errorf("%.20s, wake %d: kept %d, but was charged %d", c.state, wake, kept, KeptBytes(session))
			}
		}
	}
}

func TestTheAccountsCoverATranscript(t *testing.T) {
	const slack = 256 << 10
	limits := kernelframe.DefaultLimits()
	_, _ = tokens.CL100K()
	for _, body := range []string{
		"a=[" + repeat("1", 50_000, 0) + "]\n",
		"a (50000 lines):\n" + strings.Repeat(">\n", 50_000),
		"a (20000 unnamed rows):\n [b.c.d]\n" + strings.Repeat(" 1\n", 20_000),
		"a (5000 unnamed rows):\n [" + strings.Repeat("b.", 400) + "c]\n" + strings.Repeat(" 1\n", 5000),
	} {
		// The first transcript is kept, since the frame is transient. The second takes its place.
		session := &kernelframe.Session{Limits: limits, Options: kernelframe.Options{Resume: true, Policy: kernelframe.Checkpointed}}
		before := heap.Live()
		for wake := range 2 {
			frames := []string{notation.KeyframeLead + body + fmt.Sprintf("z=%d\n", wake)}
			wire, _ := proto.Marshal(&pb.FrameStreamRequest{Transcript: &pb.Transcript{Frames: frames}})
			size, _ := measure(wire, &pb.FrameStreamRequest{}, limits)
			charged, peak := KeptBytes(session)+size.workBytes(KeptBytes(session)), &atTheEnd{Context: t.Context()}
			if _, err := session.Next(peak, kernelframe.Wake{State: `{"z":5}`, Transcript: &kernelframe.Transcript{Frames: frames}}); err != nil {
				t.Fatal(err)
			}
			if working, kept := peak.live-before, heap.Live()-before; working > charged+slack || kept > KeptBytes(session)+slack {
				t.Errorf("%.30q: used %d and kept %d, but was charged %d and %d", body, working, kept, charged, KeptBytes(session))
			}
		}
	}
}
