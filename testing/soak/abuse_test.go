//go:build linux

package soak

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/testing/servertest"
	"github.com/kernelframe/kernelframe/traces/compose"
)

// fault is one way to misbehave. Its clients each repeat act on a connection of their own.
type fault struct {
	name    string
	clients int
	act     func(ctx context.Context, client *servertest.Client)
	causes  []string // each of which the server must give
}

// scaled gives the quick form a tenth of each size, as its server has a tenth of each limit.
func scaled(size int) int { return size / quickOrLong(10, 1) }

func faults(day *pb.FrameStreamRequest) []fault {
	json := servertest.JSON
	// Structs in a list are the typed request that decodes to the most, and this one is within the limits.
	member := servertest.Field(servertest.Field(append(servertest.Field([]byte("k"), 1), servertest.Field(nil, 2)...), 5, 1), 1)
	entry := append(servertest.Field([]byte("l"), 1), servertest.Field(bytes.Repeat(member, scaled(240_000)), 2, 6)...)
	structs := servertest.Encoded(servertest.Field(entry, 1, 1, 15, 1))
	return []fault{
		{"oversized", 4, send(json(servertest.Long(scaled(5 * mib)))), []string{"request_size"}},
		{"over-deep", 4, send(json(strings.Repeat("[", scaled(4_000_000)))), []string{"nesting"}},
		{"over-wide", 8, send(json(servertest.Wide(scaled(2_000_000))), servertest.EmptyRows(scaled(2_000_000))), []string{"cells"}},
		{"largest kernels, kept", 8, send(json(servertest.Wide(scaled(500_000))), structs), []string{"memory"}},
		{"half-sent", 200, sendHalf(json(servertest.Long(scaled(4_000_000)))), []string{"memory", "slow_request"}},
		{"stalled on large frames", quickOrLong(2, 8), neverRead(json(`{"a":1}`), strings.Repeat("\n", scaled(mib))), []string{"slow_reader"}},
		{"stalled on small frames", quickOrLong(1, 100), neverRead(day, strings.Repeat("news\n", 200)), []string{"slow_reader"}},
		{"flood of streams", 50, send(day), []string{"streams"}},
	}
}

// send opens a stream for each request, and leaves it open.
func send(requests ...*pb.FrameStreamRequest) func(context.Context, *servertest.Client) {
	return func(ctx context.Context, client *servertest.Client) {
		for _, request := range requests {
			stream, err := client.TryOpen(ctx)
			if err == nil {
				_, err = stream.Try(request)
			}
			if err != nil {
				time.Sleep(quickOrLong(200*time.Millisecond, 20*time.Millisecond)) // so that refused clients do not take all of the CPU
			}
		}
	}
}

func neverRead(state *pb.FrameStreamRequest, pane string) func(context.Context, *servertest.Client) {
	request := &pb.FrameStreamRequest{State: state.GetState(), Panes: []*pb.Pane{{Body: pane}}}
	return func(ctx context.Context, client *servertest.Client) {
		stream, err := client.TryOpen(ctx)
		if err == nil {
			go func() {
				for stream.Send(request) == nil {
				}
			}()
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func sendHalf(request *pb.FrameStreamRequest) func(context.Context, *servertest.Client) {
	return func(ctx context.Context, client *servertest.Client) {
		frozen := client.Dial(grpc.WithContextDialer(func(_ context.Context, addr string) (net.Conn, error) {
			conn, err := net.Dial("tcp", addr)
			return &lossyConn{conn, scaled(3_900_000)}, err
		}))
		send(request)(ctx, frozen)
		_ = frozen.Conn.Close()
		time.Sleep(time.Second)
	}
}

// lossyConn delivers so many bytes, and then nothing.
type lossyConn struct {
	net.Conn
	left int
}

func (c *lossyConn) Write(data []byte) (int, error) {
	sent, err := c.Conn.Write(data[:min(len(data), c.left)])
	c.left -= sent
	return len(data), err
}

// inflict runs faults together for at least so long, and until the server has given each of the causes.
func inflict(t *testing.T, server *servertest.Process, least time.Duration, causes []string, faults ...fault) {
	before := map[string]int{}
	for _, cause := range causes {
		before[cause] = server.Rejections(cause)
	}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for _, f := range faults {
		for range f.clients {
			client := server.Dial(servertest.SmallWindows())
			clients.Go(func() {
				for ctx.Err() == nil {
					f.act(ctx, client)
				}
				_ = client.Conn.Close()
			})
		}
	}
	time.Sleep(least)
	for _, cause := range causes {
		servertest.Eventually(t, "the server gives "+cause, func() bool {
			time.Sleep(100 * time.Millisecond)
			return server.Rejections(cause) > before[cause]
		})
	}
}

// behave plays the day trace until ctx ends, and composes every frame from its text.
func behave(ctx context.Context, stream *servertest.Stream, wakes []*pb.FrameStreamRequest) (frames int, err error) {
	var reader compose.Composer
	for ; ctx.Err() == nil; frames++ {
		wake := wakes[frames%len(wakes)]
		response, err := stream.Try(wake)
		if err == nil {
			err = checkFrame(&reader, response, wake)
		}
		if err != nil {
			return frames, fmt.Errorf("frame %d: %w", frames+1, err)
		}
		time.Sleep(quickOrLong(50*time.Millisecond, 5*time.Millisecond))
	}
	return frames, nil
}

func TestAbuseIsRefusedWithin1GiB(t *testing.T) {
	// The long run has every default. The quick one is sooner to give up on clients, and to be full of them.
	server := binary.Start(t, quickOrLong([]string{
		"--send-timeout=2s", "--max-streams=500", "--max-memory-bytes=70MiB", "--max-request-bytes=410KiB", "--max-cells=50000",
	}, nil)...)
	wakes, stream := servertest.Example(t, "day"), server.Open(t)
	ctx, stop := context.WithCancel(t.Context())
	var behaved sync.WaitGroup
	defer behaved.Wait()
	defer stop()
	behaved.Go(func() {
		frames, err := behave(ctx, stream, wakes)
		if t.Logf("the well-behaved stream got %d right frames", frames); err != nil {
			t.Errorf("and then: %v", err)
		}
	})

	defer server.Log.Stall()() // the log's reader misbehaves too
	all := faults(wakes[0])
	report := func(after string) {
		t.Logf("after %-25s peak resident %4.0f MiB", after+":", peakResident(t, server)/mib)
		server.Await("kernelframe_connections_active", 1)
	}
	for _, f := range all {
		inflict(t, server, quickOrLong(0, 10*time.Second), f.causes, f)
		report(f.name)
	}
	inflict(t, server, quickOrLong(0, time.Minute), []string{"memory"}, all...)
	report("all at once")

	_, page := server.Get("/metrics")
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "kernelframe_rejections_total") && !strings.HasSuffix(line, " 0\n") {
			t.Log(strings.TrimSpace(line))
		}
	}
	if most := quickOrLong[float64](70*9/8+128, 1024); peakResident(t, server) > most*mib {
		t.Errorf("the peak is over %v MiB", most)
	}
	if failures := server.Rejections("internal"); failures > 0 {
		t.Errorf("%d streams ended with INTERNAL", failures)
	}
	servertest.Eventually(t, "the memory and the goroutines are given back", func() bool {
		return server.Metric("kernelframe_memory_held_bytes") < mib && server.Metric("go_goroutines") < 50
	})
}
