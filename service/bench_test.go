package service

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
	"github.com/kernelframe/kernelframe/traces"
)

// inProcess makes frames as a stream does, from encoded requests, but with no transport.
type inProcess struct{ *conversation }

func newInProcess(service *frameService) inProcess {
	return inProcess{&conversation{stream: service.newStream("")}}
}

func newBareService() *frameService { return newFrameService(Config{}.withDefaults()) }

func (p inProcess) frame(tb testing.TB, wire []byte) {
	request := &pb.FrameStreamRequest{}
	err := proto.Unmarshal(wire, request)
	if err == nil {
		_, err = p.respond(context.Background(), request)
	}
	if err != nil {
		tb.Error(err)
	}
}

func encodeState(state string) []byte {
	wire, _ := proto.Marshal(&pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: state}})
	return wire
}

// Run with -cpu 1,2: each core has a stream of its own, on one service.
func BenchmarkCores(b *testing.B) {
	wakes, err := traces.ReadAll("../examples/traces/day.jsonl", false)
	if err != nil {
		b.Fatal(err)
	}
	var wires [][]byte
	for _, wake := range wakes {
		wires = append(wires, encodeState(wake.GetStateJson()))
	}
	service := newBareService()
	newInProcess(service).frame(b, wires[0])
	b.ResetTimer()
	b.RunParallel(func(frames *testing.PB) {
		stream := newInProcess(service)
		for i := rand.N(len(wires)); frames.Next(); i++ {
			stream.frame(b, wires[i%len(wires)])
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "frames/s")
}

// Each shape gives the state's brackets, and a member that moves when tick does.
var stateShapes = []struct {
	name, open, close string
	member            func(id, tick int) string
}{
	{"keyed", `{"positions":{`, `}}`, func(id, tick int) string {
		return fmt.Sprintf(`"SPXW-%d":{"qty":%d,"basis":9.83,"mark":%d.25,"unreal":%d,"plan":"close-hedge"}`, id, id%9, 7+tick, tick*40)
	}},
	{"rows", `{"alerts":[`, `]}`, func(id, tick int) string {
		return fmt.Sprintf(`{"id":"A%d","summary":"p99 above %d ms","acked":%v,"owner":{"team":"core"}}`, id, id%900, tick > 0)
	}},
	{"scalars", `{"blocked":[`, `]}`, func(id, tick int) string { return fmt.Sprintf(`"%d-%d"`, id, tick) }},
}

// stateOfSize moves one member in ten for each tick.
func stateOfSize(shape, bytes, tick int) []byte {
	s, random := stateShapes[shape], rand.New(rand.NewPCG(1, 1))
	var members []string
	for size := 0; size < bytes; size += len(members[len(members)-1]) + 1 {
		members = append(members, s.member(random.IntN(900)*1e6+1e8+len(members), tick*(len(members)%10/9)))
	}
	return encodeState(s.open + strings.Join(members, ",") + s.close)
}

func BenchmarkStateSize(b *testing.B) {
	for shape := range stateShapes {
		for _, bytes := range []int{4_000, 40_000, 400_000, 4_000_000} {
			b.Run(fmt.Sprintf("%s/%dKB", stateShapes[shape].name, bytes/1000), func(b *testing.B) {
				alternate(b, stateOfSize(shape, bytes, 0), stateOfSize(shape, bytes, 1))
			})
		}
	}
}

func BenchmarkListEdit(b *testing.B) {
	for _, form := range randomstate.ListForms {
		for _, edit := range []string{"shuffle", "replace"} {
			for _, size := range []int{5_000, 50_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", form, edit, size), func(b *testing.B) {
					states := randomstate.EditedList(form, edit, size)
					alternate(b, encodeState(states[0]), encodeState(states[1]))
				})
			}
		}
	}
}

func BenchmarkTextEdit(b *testing.B) {
	for name, equal := range map[string]bool{"equal": true, "shuffled": false} {
		for _, size := range []int{5_000, 50_000} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				states := randomstate.EditedText(equal, size)
				alternate(b, encodeState(states[0]), encodeState(states[1]))
			})
		}
	}
}

// alternate times a running stream that goes back and forth between two requests. The memory is all
// that a new stream allocates for the two, with no workspace to borrow.
func alternate(b *testing.B, wires ...[]byte) {
	newInProcess(newBareService()).frame(b, wires[0]) // loads the vocabulary
	stream := newInProcess(newBareService())
	var before, after runtime.MemStats
	runtime.GC()                      // empties the pools
	percent := debug.SetGCPercent(-1) // or the second frame might lose the first one's workspace
	runtime.ReadMemStats(&before)
	stream.frame(b, wires[0])
	stream.frame(b, wires[1])
	runtime.ReadMemStats(&after)
	debug.SetGCPercent(percent)
	for i := 0; b.Loop(); i++ {
		stream.frame(b, wires[i%2])
	}
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/1e6, "MB")
}
