// Package service serves frames over gRPC. It is an adapter: each stream is one kernelframe.Session.
// NewServer gives a whole server, and Register adds the service to one of your own.
package service

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service/internal/admission"
	"github.com/kernelframe/kernelframe/service/internal/metrics"
)

// Register adds the frame service to a server of your own. It uses config's log and tracing, and its limits on
// depth, cells and rendered size. Security, metrics and the limits on streams and memory are then
// your server's to provide.
func Register(server grpc.ServiceRegistrar, config Config) {
	pb.RegisterFrameServiceServer(server, newFrameService(config.withDefaults()))
}

// frameService runs each stream in one loop that owns its session, so frames take no lock.
type frameService struct {
	pb.UnimplementedFrameServiceServer
	limits  kernelframe.Limits
	log     *slog.Logger
	metrics *metrics.Metrics
	tracer  trace.Tracer // nil if there is no tracing
}

func newFrameService(config Config) *frameService {
	limits := kernelframe.Limits{Depth: config.Limits.Depth, Cells: config.Limits.Cells, RenderedBytes: config.Limits.RenderedBytes}
	s := &frameService{limits: limits, log: config.Log, metrics: metrics.New(causes())}
	if config.Tracing != nil {
		s.tracer = config.Tracing.Tracer("kernelframe")
	}
	return s
}

// conversation is all that the server knows of one stream.
type conversation struct {
	kernelframe.Session
	seq    uint64
	caller string
	usage  metrics.Usage
}

func (s *frameService) newConversation(caller string) *conversation {
	return &conversation{Session: kernelframe.Session{Limits: s.limits}, caller: caller, usage: s.metrics.NewUsage(caller)}
}

func (s *frameService) FrameStream(stream pb.FrameService_FrameStreamServer) error {
	ctx := stream.Context()
	c := s.newConversation(callerOf(ctx).Name)
	defer func() { logging.AddFields(ctx, c.usage.LogFields()) }()
	call := admission.CallOf(ctx) // nil on a server that is not ours
	for {
		var response *pb.FrameStreamResponse
		respond := func(request *pb.FrameStreamRequest) (err error) {
			response, err = s.respond(ctx, c, request)
			return err
		}
		var err error
		if call != nil {
			err = call.Handle(&c.Session, respond)
		} else {
			err = s.handleUnaccounted(stream, respond)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = stream.Send(response)
		}
		if err != nil {
			return err // admission's interceptor makes a status of it
		}
	}
}

func (s *frameService) handleUnaccounted(stream pb.FrameService_FrameStreamServer, respond func(*pb.FrameStreamRequest) error) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	err = respond(request)
	if _, isStatus := status.FromError(err); !isStatus {
		return s.refuse("", err).Err()
	}
	return err
}

func (s *frameService) respond(ctx context.Context, c *conversation, request *pb.FrameStreamRequest) (_ *pb.FrameStreamResponse, err error) {
	start := time.Now()
	var frame kernelframe.Frame
	if s.tracer != nil {
		span := startSpan(ctx, s.tracer, request)
		defer func() { endSpan(span, c.caller, &frame, err) }()
	}
	if given := request.GetOptions(); given != nil {
		c.Options = optionsOf(given)
	}
	wake, err := wakeOf(request)
	if err != nil {
		return nil, err
	}
	landsAt, err := landingTime(request.GetClock())
	if err != nil {
		return nil, err
	}
	frame, err = c.Next(ctx, wake)
	for _, trip := range frame.Trips {
		s.metrics.CountTrip(trip)
		s.log.Error("a guard refused a frame", "error", trip)
	}
	if err != nil && ctx.Err() != nil {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	if err != nil {
		return nil, err
	}
	c.seq++
	response := responseOf(&frame, c.seq)
	response.LandsAt = landsAt
	c.usage.Count(request, &frame, &c.Options)
	s.metrics.CountFrame(&frame, time.Since(start))
	return response, nil
}
