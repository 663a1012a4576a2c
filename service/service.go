// Package service serves frames over gRPC: streams, proto conversion, limits, metrics, and the one
// mapping from errors to statuses.
package service

import (
	"errors"
	"io"
	"log/slog"
	"time"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/admission"
)

// frameService runs each stream in one loop that owns its state, so frames take no lock.
type frameService struct {
	pb.UnimplementedFrameServiceServer
	limits  Limits
	log     *slog.Logger
	metrics *metrics
}

// FrameStream returns plain errors. The gate's interceptor has them counted and made into statuses.
func (s *frameService) FrameStream(stream pb.FrameService_FrameStreamServer) error {
	call := admission.CallOf(stream.Context())
	session := newSession(call.Grow)
	for {
		response, err := s.answerNext(call, session)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = stream.Send(response)
		}
		if err != nil {
			return err
		}
	}
}

func (s *frameService) answerNext(call *admission.Call, session *session) (response *pb.FrameStreamResponse, err error) {
	encoded, err := call.Receive()
	if err != nil {
		return nil, err
	}
	defer encoded.Free()
	wire := encoded.ReadOnlyData()
	size, err := measure(wire, s.limits)
	if err != nil {
		return nil, err
	}
	work := size.workBytes(session.keptBytes())
	err = call.Work(work, func() (kept int, err error) {
		request, err := decode(wire, s.limits)
		if err == nil {
			response, err = s.respond(session, request, size, work)
		}
		return session.keptBytes(), err
	})
	return response, err
}

func (s *frameService) respond(session *session, request *pb.FrameStreamRequest, size requestSize, work int) (*pb.FrameStreamResponse, error) {
	start := time.Now()
	ws := borrowWorkspace(work)
	ws.textBytes = size.textBytes()
	response, trips, err := session.next(ws, request, s.limits)
	ws.giveBack(size.bytes + session.keptBytes())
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
