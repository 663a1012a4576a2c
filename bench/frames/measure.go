package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// result adds up one server's turns on one workload.
type result struct {
	server    *server
	used      usage
	elapsed   time.Duration
	latencies []time.Duration
}

// measure takes one turn. Every server gets the same laps for the same round.
func (r *result) measure(w *workload, round, streams int, turn time.Duration) error {
	random := rand.New(rand.NewPCG(uint64(round), uint64(crc32.ChecksumIEEE([]byte(w.name)))))
	clients := make([]lockStep, streams)
	before, err := r.server.usage()
	if err != nil {
		return err
	}
	for until := r.elapsed + turn; r.elapsed < until; {
		if err := r.runLaps(w, random, clients); err != nil {
			return err
		}
	}
	for i := range clients {
		r.latencies = append(r.latencies, clients[i].latencies...)
		if err := clients[i].close(); err != nil {
			return err
		}
	}
	after, err := r.server.usage()
	r.used.cpuSeconds += after.cpuSeconds - before.cpuSeconds
	r.used.allocations += after.allocations - before.allocations
	return err
}

// runLaps gives each client a lap of its own. Making the laps is not timed.
func (r *result) runLaps(w *workload, random *rand.Rand, clients []lockStep) (err error) {
	laps := make([][]*pb.FrameStreamRequest, len(clients))
	for i := range laps {
		if laps[i], err = w.lap(random); err != nil {
			return err
		}
	}
	var running errgroup.Group
	start := time.Now()
	for i, lap := range laps {
		running.Go(func() error { return clients[i].run(r.server.client, lap, w.reopen) })
	}
	err = running.Wait()
	r.elapsed += time.Since(start)
	return err
}

type lockStep struct {
	stream    pb.FrameService_FrameStreamClient
	latencies []time.Duration
}

func (c *lockStep) run(service pb.FrameServiceClient, lap []*pb.FrameStreamRequest, reopen bool) error {
	for _, request := range lap {
		start := time.Now()
		err := c.exchange(service, request)
		if c.latencies = append(c.latencies, time.Since(start)); err == nil && reopen {
			err = c.close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *lockStep) exchange(service pb.FrameServiceClient, request *pb.FrameStreamRequest) (err error) {
	if c.stream == nil {
		if c.stream, err = service.FrameStream(context.Background()); err != nil {
			return err
		}
	}
	_ = c.stream.Send(request) // Recv reports whatever went wrong
	response, err := c.stream.Recv()
	if response.GetReason() == pb.KeyframeReason_KEYFRAME_REASON_GUARD_TRIPPED {
		return errors.New("a guard tripped")
	}
	return err
}

func (c *lockStep) close() error {
	stream := c.stream
	if c.stream = nil; stream == nil {
		return nil
	}
	_ = stream.CloseSend()
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (r *result) cpuPerFrame() float64 { return r.used.cpuSeconds * 1e6 / float64(len(r.latencies)) }

const tableHeader = "| Workload | Server | CPU, µs | Ours ÷ this | Frames/s | p50, µs | p99, µs | Allocations |\n|---|---|--:|--:|--:|--:|--:|--:|\n"

// tableRows expects frame-server's result first.
func tableRows(workload string, results []*result) string {
	var rows strings.Builder
	for _, r := range results {
		slices.Sort(r.latencies)
		frames := len(r.latencies)
		fmt.Fprintf(&rows, "| %s | %s | %.1f | %.3f | %.0f | %d | %d | %.0f |\n", workload, r.server.name,
			r.cpuPerFrame(), results[0].cpuPerFrame()/r.cpuPerFrame(), float64(frames)/r.elapsed.Seconds(),
			r.latencies[frames/2].Microseconds(), r.latencies[frames*99/100].Microseconds(), r.used.allocations/float64(frames))
	}
	return rows.String()
}
