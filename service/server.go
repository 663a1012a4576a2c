package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"

	grpcprom "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/tokens"
)

// Config sets up a Server. The zero Config has the default limits and logs nothing.
type Config struct {
	Limits Limits
	Log    *slog.Logger
}

// Server is the frame service with health, reflection, logs and metrics around it.
type Server struct {
	grpc     *grpc.Server
	health   *health.Server
	registry *prometheus.Registry
}

// NewServer returns a server that is ready for its first frame.
func NewServer(config Config) (*Server, error) {
	if _, err := tokens.CL100K(); err != nil {
		return nil, err
	}
	registry, rpcMetrics := prometheus.NewRegistry(), grpcprom.NewServerMetrics()
	registry.MustRegister(rpcMetrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	frames := &frameService{
		limits:  cmp.Or(config.Limits, DefaultLimits()),
		log:     cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		metrics: newMetrics(registry),
	}
	s := &Server{health: health.NewServer(), registry: registry}
	s.grpc = grpc.NewServer(
		grpc.MaxRecvMsgSize(frames.limits.RequestBytes),
		grpc.ChainStreamInterceptor(
			rpcMetrics.StreamServerInterceptor(),
			logging.StreamServerInterceptor(streamLogger(frames.log), logging.WithLogOnEvents(logging.FinishCall)),
			recovery.StreamServerInterceptor(recovery.WithRecoveryHandler(frames.recovered)),
		),
	)
	pb.RegisterFrameServiceServer(s.grpc, frames)
	grpc_health_v1.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
	s.health.SetServingStatus(pb.FrameService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	rpcMetrics.InitializeMetrics(s.grpc)
	return s, nil
}

// Serve answers gRPC on a listener until Stop.
func (s *Server) Serve(listener net.Listener) error { return s.grpc.Serve(listener) }

// Stop ends every stream and closes the listeners.
func (s *Server) Stop() {
	s.health.Shutdown()
	s.grpc.Stop()
}

// streamLogger leaves out a status's message, which can quote keys and ids from the state.
func streamLogger(log *slog.Logger) logging.Logger {
	return logging.LoggerFunc(func(ctx context.Context, level logging.Level, message string, fields ...any) {
		kept := logging.Fields(fields)
		kept.Delete("grpc.error")
		log.Log(ctx, slog.Level(level), message, kept...)
	})
}

// recovered keeps a panic's stack from the client, and its value, which could be state, from the log.
func (s *frameService) recovered(value any) error {
	return s.refuse(fmt.Errorf("panic of type %T\n%s", value, debug.Stack()))
}
