// Package replay sends a trace through a frame service, and reports what came back.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Observer is told of each frame, in order.
type Observer func(*pb.FrameStreamResponse) error

// Source gives wakes in order, and names the place of the last one in an error.
type Source interface {
	NextRequest() (*pb.FrameStreamRequest, error)
	Errorf(format string, args ...any) error
}

// Run sends every wake on one stream. What is set in options overrides the trace's own options.
func Run(ctx context.Context, service pb.FrameServiceClient, wakes Source, options *pb.Options, observers ...Observer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := service.FrameStream(ctx)
	if err != nil {
		return fmt.Errorf("open a stream: %s", describe(err))
	}
	for wake := 1; ; wake++ {
		request, err := wakes.NextRequest()
		if errors.Is(err, io.EOF) {
			// Waiting for the end keeps the server from logging the stream as cancelled.
			err = stream.CloseSend()
			_, _ = stream.Recv()
			return err
		}
		if err != nil {
			return err
		}
		if options != nil && (wake == 1 || request.GetOptions() != nil) {
			request.Options = override(request.GetOptions(), options)
		}
		response, err := exchange(stream, request)
		if err != nil {
			return wakes.Errorf("wake %d: %s", wake, describe(err))
		}
		for _, observe := range observers {
			if err := observe(response); err != nil {
				return err
			}
		}
	}
}

func override(own, given *pb.Options) *pb.Options {
	if own == nil {
		return given
	}
	if len(given.GetSections()) > 0 {
		own.Sections = nil // merging would join the two lists
	}
	proto.Merge(own, given)
	return own
}

func exchange(stream pb.FrameService_FrameStreamClient, request *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	// When the server has ended the stream, Send says only io.EOF, and Recv gives the status.
	if err := stream.Send(request); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return stream.Recv()
}

func describe(err error) string {
	s := status.Convert(err)
	return fmt.Sprintf("%s (%s)", s.Message(), s.Code())
}
