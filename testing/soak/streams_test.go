//go:build linux

package soak

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestTenThousandStreamsFitIn64KiBEach(t *testing.T) {
	const perConnection = 100
	connections, wakes := quickOrLong(20, 100), quickOrLong(3, 50)
	streams := float64(connections * perConnection)
	for _, trace := range quickOrLong([]string{"day"}, []string{"day", "day.requests"}) {
		t.Run(trace, func(t *testing.T) {
			server := binary.Start(t)
			script := rehearse(t, server, trace)
			before := server.Metric("process_resident_memory_bytes")
			var group errgroup.Group
			for c := range connections {
				client, open := server.Dial(), make([]*servertest.Stream, perConnection)
				for i := range open {
					open[i] = client.Open(t)
				}
				group.Go(func() (err error) {
					for turn := 0; turn < wakes*perConnection && err == nil; turn++ {
						i := turn % perConnection
						err = script.play(open[i], c+i+turn/perConnection)
					}
					return err
				})
			}
			if err := group.Wait(); err != nil {
				t.Fatal(err)
			}
			server.Await("kernelframe_streams_active", streams)
			peak := peakResident(t, server)
			t.Logf("%.0f streams, %d wakes each: resident %.0f MiB before, %.0f MiB at the peak", streams, wakes, before/mib, peak/mib)
			t.Logf("for each stream: %.1f KiB more, %.1f KiB of the whole, %.1f KiB charged, %.1f KiB of stack", (peak-before)/streams/kib, peak/streams/kib,
				server.Metric("kernelframe_memory_held_bytes")/streams/kib, server.Metric("go_memstats_stack_inuse_bytes")/streams/kib)
			// The quick form has too few streams to pay for the empty server too.
			if quickOrLong(peak-before, peak)/streams > 64*kib {
				t.Error("that is over 64 KiB")
			}
		})
	}
}

// settled returns the server's live heap and goroutines once it has no client.
func settled(server *servertest.Process) (heap, goroutines float64) {
	server.Await("kernelframe_memory_held_bytes", 0)
	for range 3 { // pools take two collections to empty
		server.Get("/debug/pprof/heap?gc=1")
	}
	return server.Metric("go_memstats_heap_alloc_bytes"), server.Metric("go_goroutines")
}

func TestChurnLeavesNothingBehind(t *testing.T) {
	server := binary.Start(t, "--pprof")
	script := rehearse(t, server, "day")
	_ = server.Conn.Close()
	heapBefore, goroutinesBefore := settled(server)

	var frames, streams atomic.Int64
	var group errgroup.Group
	for worker := range quickOrLong[uint64](20, 100) {
		group.Go(func() (err error) {
			random := rand.New(rand.NewPCG(1, worker))
			for frames.Load() < quickOrLong[int64](2_000, 1_000_000) && err == nil {
				client := server.Dial()
				for i := 0; i < 10 && err == nil; i++ {
					wakes := random.IntN(quickOrLong(4, 60))
					err = converse(t.Context(), client, script, wakes, random)
					frames.Add(int64(wakes))
					streams.Add(1)
				}
				_ = client.Conn.Close()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the goroutines are gone", func() bool { return server.Metric("go_goroutines") <= goroutinesBefore })
	heap, goroutines := settled(server)
	t.Logf("%d frames on %d streams: live heap %.2f MiB before, %.2f MiB after; goroutines %.0f before, %.0f after",
		frames.Load(), streams.Load(), heapBefore/mib, heap/mib, goroutinesBefore, goroutines)
	// Go never frees its records of goroutines, and maps do not shrink. Both follow the most streams
	// that were open at once, not how many came and went.
	if heap > heapBefore+quickOrLong[float64](1, 2)*mib {
		t.Error("the heap has grown")
	}
}

// converse plays some wakes, and then leaves the stream in one of the ways that clients do.
func converse(ctx context.Context, client *servertest.Client, script *script, wakes int, random *rand.Rand) error {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := client.TryOpen(ctx)
	for i, first := 0, random.IntN(len(script.wakes)); i < wakes && err == nil; i++ {
		err = script.play(stream, first+i)
	}
	if err != nil {
		cancel()
		return err
	}
	endings := []func(){
		cancel,
		func() { _ = stream.CloseSend() },
		func() { _, _ = stream.Try(servertest.JSON("{")) },
		func() { _ = stream.Send(script.wakes[0]); cancel() },
		func() {}, // left open until the connection drops
	}
	endings[random.IntN(len(endings))]()
	return nil
}
