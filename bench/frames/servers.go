package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"

	mergepatch "github.com/evanphx/json-patch/v5"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/replica"
)

// The servers' names.
const ours, echo, merge = "frame-server", "echo", "merge patch"

// Static windows spare each frame a ping. frame-server has them, so the others get them too.
const streamWindow, wideWindow = 64 << 10, 1 << 20

// server is a running process, and a connection to it.
type server struct {
	*replica.Replica
	name   string
	client pb.FrameServiceClient
}

// start runs frame-server, or the reference server of that name, and returns once it serves.
func start(name, frameServer string) *server {
	command := replica.Command(context.Background(), frameServer)
	if name != ours {
		command = exec.Command(must(os.Executable()), "reference", name)
	}
	process := must(replica.Run(command, io.Discard))
	conn := must(grpc.NewClient(process.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(wideWindow), grpc.WithStaticConnWindowSize(wideWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32))))
	return &server{process, name, pb.NewFrameServiceClient(conn)}
}

// referenceCommand serves the same API with one of the reference jobs, and no middleware.
type referenceCommand struct {
	pb.UnimplementedFrameServiceServer `kong:"-"`

	Job string `arg:""`
}

func (c *referenceCommand) Run() error {
	listener, metrics := must(net.Listen("tcp", "127.0.0.1:0")), httptest.NewServer(promhttp.Handler())
	server := grpc.NewServer(grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(wideWindow))
	pb.RegisterFrameServiceServer(server, c)
	slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("serving", "grpc", listener.Addr().String(), "metrics", metrics.Listener.Addr().String())
	return server.Serve(listener)
}

func (c *referenceCommand) FrameStream(stream pb.FrameService_FrameStreamServer) error {
	for previous := []byte("{}"); ; {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		text := request.GetStateJson()
		if c.Job == merge {
			state := []byte(text)
			text, previous = string(must(mergepatch.CreateMergePatch(previous, state))), state
		}
		_ = stream.Send(&pb.FrameStreamResponse{Text: text}) // Recv reports whatever went wrong
	}
}
