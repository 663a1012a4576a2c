// Package service serves frames over gRPC. It is an adapter: each stream is one kernelframe.Session or prompt.Conversation.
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
	"google.golang.org/protobuf/proto"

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
	s := &frameService{limits: limits, log: config.Log, metrics: metrics.New(config.Version, causes())}
	if config.Tracing != nil {
		s.tracer = config.Tracing.Tracer("kernelframe")
	}
	return s
}

// stream is what the server knows of one stream, of either kind.
type stream struct {
	service *frameService
	seq     uint64
	caller  string
	usage   metrics.Usage
}

func (s *frameService) newStream(caller string) stream {
	return stream{service: s, caller: caller, usage: s.metrics.NewUsage(caller)}
}

// conversation is a FrameStream.
type conversation struct {
	kernelframe.Session
	stream
}

func (s *frameService) FrameStream(call pb.FrameService_FrameStreamServer) error {
	c := &conversation{kernelframe.Session{Limits: s.limits}, s.newStream(callerOf(call.Context()).Name)}
	return serve(call, &c.stream, c, &c.Limits, c.respond)
}

// serve answers each request of a stream in turn.
func serve[Request, Response any](call grpc.BidiStreamingServer[Request, Response], known *stream,
	kept admission.Keeper, limits *kernelframe.Limits, respond func(context.Context, *Request) (*Response, error),
) (err error) {
	ctx := call.Context()
	accounts := admission.CallOf(ctx) // nil on a server that is not ours
	for err == nil {
		var response *Response
		request := new(Request)
		job := func() (err error) {
			response, err = respond(ctx, request)
			return err
		}
		if accounts != nil {
			err = accounts.Handle(any(request).(proto.Message), kept, limits, job) // admission's interceptor makes a status of it
		} else if err = call.RecvMsg(request); err == nil {
			if err = job(); err != nil {
				err = known.service.refuse("", err).Err()
			}
		}
		if err == nil {
			err = call.Send(response)
		}
	}
	if logging.AddFields(ctx, known.usage.LogFields()); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *conversation) respond(ctx context.Context, request *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	if given := request.GetOptions(); given != nil {
		c.Options = optionsOf(given)
	}
	return c.makeFrame(ctx, request, func(wake kernelframe.Wake) (kernelframe.Frame, error) { return c.Next(ctx, wake) })
}

// makeFrame has next make the frame for a request, and counts and traces it.
func (c *stream) makeFrame(ctx context.Context, request *pb.FrameStreamRequest,
	next func(kernelframe.Wake) (kernelframe.Frame, error),
) (_ *pb.FrameStreamResponse, err error) {
	s, start := c.service, time.Now()
	var frame kernelframe.Frame
	if s.tracer != nil {
		span := startSpan(ctx, s.tracer, request)
		defer func() { endSpan(span, c.caller, &frame, err) }()
	}
	wake, err := wakeOf(request)
	if err != nil {
		return nil, err
	}
	landsAt, err := landingTime(request.GetClock())
	if err != nil {
		return nil, err
	}
	frame, err = next(wake)
	for _, trip := range frame.Trips {
		s.metrics.CountTrip(trip)
		s.log.Error("a guard refused a frame", "error", trip)
	}
	if err != nil {
		return nil, err
	}
	c.seq++
	response := responseOf(&frame, c.seq)
	response.LandsAt = landsAt
	c.usage.Count(request, &frame, time.Since(start))
	return response, nil
}
