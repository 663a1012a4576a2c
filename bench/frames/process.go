package main

import (
	"context"
	"io"
	"math"
	"os"
	"os/exec"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/replica"
)

const window = 1 << 20 // the client's

// server is a running process, and a connection to it.
type server struct {
	*replica.Replica
	name   string
	client pb.FrameServiceClient
}

// start runs frame-server, or the reference server of that name, and returns once it serves.
func start(name, frameServer string) (*server, error) {
	command := replica.Command(context.Background(), frameServer)
	if name != ours {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		command = exec.Command(self, "reference", name)
	}
	process, err := replica.Run(command, io.Discard)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient(process.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		process.Kill()
		return nil, err
	}
	return &server{process, name, pb.NewFrameServiceClient(conn)}, nil
}

// usage is what a process has used since it started, by its own account.
type usage struct{ cpuSeconds, allocations float64 }

func (s *server) usage() (usage, error) {
	const cpu, allocations = "process_cpu_seconds_total", "go_memstats_mallocs_total"
	metrics, err := replica.Read(context.Background(), s.Metrics, cpu, allocations)
	return usage{metrics.Sum(cpu, ""), metrics.Sum(allocations, "")}, err
}
