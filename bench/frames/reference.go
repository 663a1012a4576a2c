package main

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"

	mergepatch "github.com/evanphx/json-patch/v5"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/tiktoken-go/tokenizer"
	"google.golang.org/grpc"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// The servers' names.
const (
	ours  = "frame-server"
	echo  = "echo"
	merge = "merge patch"
	stock = "stock parts"
)

// referenceCommand serves the same API with one of the reference jobs, and no middleware.
type referenceCommand struct {
	Job string `arg:""`
}

func (c *referenceCommand) Run() error {
	reference := &reference{job: c.Job}
	var err error
	if c.Job == stock {
		// This is the faster of the two tiktoken ports.
		if reference.tokenizer, err = tokenizer.Get(tokenizer.Cl100kBase); err != nil {
			return err
		}
	}
	const freePort = "127.0.0.1:0"
	listener, err := net.Listen("tcp", freePort)
	if err != nil {
		return err
	}
	metrics, err := net.Listen("tcp", freePort)
	if err != nil {
		return err
	}
	// Static windows spare each frame a ping. frame-server has them, so these get them too.
	const serverWindow = 64 << 10
	server := grpc.NewServer(grpc.StaticStreamWindowSize(serverWindow), grpc.StaticConnWindowSize(16*serverWindow))
	pb.RegisterFrameServiceServer(server, reference)
	go func() { _ = http.Serve(metrics, promhttp.Handler()) }() // the client fails if this does
	slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("serving", "grpc", listener.Addr().String(), "metrics", metrics.Addr().String())
	return server.Serve(listener)
}

type reference struct {
	pb.UnimplementedFrameServiceServer
	job       string
	tokenizer tokenizer.Codec
}

func (r *reference) FrameStream(stream pb.FrameService_FrameStreamServer) error {
	previous := []byte("{}")
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		response := &pb.FrameStreamResponse{Text: request.GetStateJson()}
		if r.job != echo {
			state := []byte(request.GetStateJson())
			if response, err = r.diff(previous, state); err != nil {
				return err
			}
			previous = state
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
}

func (r *reference) diff(previous, state []byte) (*pb.FrameStreamResponse, error) {
	patch, err := mergepatch.CreateMergePatch(previous, state)
	response := &pb.FrameStreamResponse{Text: string(patch)}
	if err != nil || r.job == merge {
		return response, err
	}
	composed, err := mergepatch.MergePatch(previous, patch)
	if err != nil {
		return nil, err
	}
	if !mergepatch.Equal(composed, state) { // a merge patch cannot say null
		response.Text = string(state)
	}
	sent, sentErr := r.tokenizer.Count(response.GetText())
	full, fullErr := r.tokenizer.Count(string(state))
	response.Tokens = &pb.TokenCounts{KernelSent: uint32(sent), KernelFull: uint32(full)}
	return response, errors.Join(sentErr, fullErr)
}
