// Package replay sends a trace through a frame service, and reports what came back.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

// Observer is told of each frame, in order.
type Observer func(*pb.FrameStreamResponse) error

// Source gives wakes in order, and names the place of the last one in an error.
type Source interface {
	NextRequest() (*pb.FrameStreamRequest, error)
	Errorf(format string, args ...any) error
}

// Wakes is a source of the wakes in a slice, which it uses up.
type Wakes []*pb.FrameStreamRequest

// NextRequest takes the first wake.
func (w *Wakes) NextRequest() (*pb.FrameStreamRequest, error) {
	if len(*w) == 0 {
		return nil, io.EOF
	}
	next := (*w)[0]
	*w = (*w)[1:]
	return next, nil
}

// Errorf has no place to name.
func (*Wakes) Errorf(format string, args ...any) error { return fmt.Errorf(format, args...) }

// Run sends every wake on one stream. What is set in options overrides the trace's own options.
func Run(ctx context.Context, service pb.FrameServiceClient, wakes Source, options *pb.Options, observe Observer) error {
	agent := NewAgent(service, 1)
	defer agent.Close()
	return EachWake(wakes, options, func(wake int, request *pb.FrameStreamRequest) error {
		response, err := agent.Frame(ctx, request)
		if err != nil {
			return wakes.Errorf("turn %d: %w", wake, err)
		}
		return observe(response)
	})
}

// EachWake reads the wakes one at a time, and numbers them from 1. Each request is given the options
// in force: the trace's latest, overridden by what is set in options.
func EachWake(wakes Source, options *pb.Options, use func(wake int, request *pb.FrameStreamRequest) error) error {
	inForce := options
	for wake := 1; ; wake++ {
		request, err := wakes.NextRequest()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if own := request.GetOptions(); own != nil {
			inForce = traces.Override(own, options)
		}
		request.Options = inForce
		if err := use(wake, request); err != nil {
			return err
		}
	}
}
