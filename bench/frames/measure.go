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

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// result adds up one server's turns on one workload.
type result struct {
	server    *server
	used      usage
	latencies []time.Duration
}

// measure takes one turn. Every server gets the same laps for the same round.
func (r *result) measure(w *workload, round uint64, turn time.Duration) error {
	random := rand.New(rand.NewPCG(round, uint64(crc32.ChecksumIEEE([]byte(w.name)))))
	before, err := r.server.usage()
	if err != nil {
		return err
	}
	client := lockStep{service: r.server.client}
	for spent := time.Duration(0); spent < turn; {
		requests, err := w.lap(random)
		if err != nil {
			return err
		}
		for _, request := range requests {
			start := time.Now()
			if err := client.exchange(request); err != nil {
				return err
			}
			took := time.Since(start)
			r.latencies, spent = append(r.latencies, took), spent+took
			if w.reopen {
				if err := client.close(); err != nil {
					return err
				}
			}
		}
	}
	if err := client.close(); err != nil {
		return err
	}
	after, err := r.server.usage()
	r.used.cpuSeconds += after.cpuSeconds - before.cpuSeconds
	r.used.allocations += after.allocations - before.allocations
	return err
}

type lockStep struct {
	service pb.FrameServiceClient
	stream  pb.FrameService_FrameStreamClient
}

func (c *lockStep) exchange(request *pb.FrameStreamRequest) (err error) {
	if c.stream == nil {
		if c.stream, err = c.service.FrameStream(context.Background()); err != nil {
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
		frames, total := len(r.latencies), time.Duration(0)
		for _, took := range r.latencies {
			total += took
		}
		fmt.Fprintf(&rows, "| %s | %s | %.1f | %.3f | %.0f | %d | %d | %.0f |\n", workload, r.server.name,
			r.cpuPerFrame(), results[0].cpuPerFrame()/r.cpuPerFrame(), float64(frames)/total.Seconds(),
			r.latencies[frames/2].Microseconds(), r.latencies[frames*99/100].Microseconds(), r.used.allocations/float64(frames))
	}
	return rows.String()
}
