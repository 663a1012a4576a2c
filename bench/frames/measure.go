package main

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/replica"
)

// result adds up one server's turns on one workload. The CPU and the allocations are by the server's own account.
type result struct {
	cpuSeconds, allocations float64
	elapsed                 time.Duration
	latencies               []time.Duration
}

func (r *result) cpuPerFrame() float64 { return r.cpuSeconds * 1e6 / float64(len(r.latencies)) }

// measure takes one turn. Every server gets the same laps for the same round.
func (r *result) measure(s *server, w *workload, round, streams int, turn time.Duration) {
	random := rand.New(rand.NewPCG(uint64(round), uint64(crc32.ChecksumIEEE([]byte(w.name)))))
	clients, laps := make([]lockStep, streams), make([][]*pb.FrameStreamRequest, streams)
	before := must(replica.Scrape(s.Metrics))
	for until := r.elapsed + turn; r.elapsed < until; {
		for i := range laps { // this is not timed
			laps[i] = w.lap(random)
		}
		var running errgroup.Group
		start := time.Now()
		for i, lap := range laps {
			running.Go(func() error { return clients[i].run(s.client, w.reopen, lap...) })
		}
		must(0, running.Wait())
		r.elapsed += time.Since(start)
	}
	for _, client := range clients {
		r.latencies = append(r.latencies, client.latencies...)
		must(0, client.close())
	}
	const cpu, allocations = "process_cpu_seconds_total", "go_memstats_mallocs_total"
	after := must(replica.Scrape(s.Metrics))
	r.cpuSeconds += after[cpu] - before[cpu]
	r.allocations += after[allocations] - before[allocations]
}

type lockStep struct {
	stream    pb.FrameService_FrameStreamClient
	latencies []time.Duration
}

func (c *lockStep) run(service pb.FrameServiceClient, reopen bool, lap ...*pb.FrameStreamRequest) (err error) {
	for _, request := range lap {
		start := time.Now()
		if c.stream == nil {
			if c.stream, err = service.FrameStream(context.Background()); err != nil {
				return err
			}
		}
		_ = c.stream.Send(request) // Recv reports whatever went wrong
		response, err := c.stream.Recv()
		c.latencies = append(c.latencies, time.Since(start))
		if response.GetReason() == pb.KeyframeReason_KEYFRAME_REASON_GUARD_TRIPPED {
			err = errors.New("a guard tripped")
		} else if err == nil && reopen {
			err = c.close()
		}
		if err != nil {
			return err
		}
	}
	return nil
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
