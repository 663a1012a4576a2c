// Package service serves frames over gRPC: streams, proto conversion, limits, metrics, and the one
// mapping from errors to statuses.
package service

import (
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
)

// frameService runs each stream in one loop that owns its state, so frames take no lock.
type frameService struct {
	pb.UnimplementedFrameServiceServer
	limits  Limits
	log     *slog.Logger
	metrics *metrics
}

// workspace is the memory for making one frame. Streams borrow one only while they have a request,
// so a quiet stream costs just its kernel.
type workspace struct {
	builder kernel.Builder
	encoder encoder.Workspace
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (s *frameService) FrameStream(stream pb.FrameService_FrameStreamServer) error {
	s.metrics.streams.Inc()
	defer s.metrics.streams.Dec()
	session := newSession()
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		response, err := s.respond(session, request)
		if err != nil {
			return s.refuse(err)
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
}

func (s *frameService) respond(session *session, request *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	start := time.Now()
	ws := workspaces.Get().(*workspace)
	response, trips, err := session.next(ws, request, s.limits)
	workspaces.Put(ws)
	for _, trip := range trips {
		s.metrics.countTrip(trip)
		s.log.Error("a guard refused a frame", "error", trip)
	}
	if err != nil {
		return nil, err
	}
	s.metrics.countFrame(response, time.Since(start))
	return response, nil
}
