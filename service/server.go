package service

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/service/internal/admission"
	"github.com/kernelframe/kernelframe/service/internal/metrics"
	"github.com/kernelframe/kernelframe/service/internal/security"
)

const (
	handshakeTimeout = 10 * time.Second
	pollPeriod       = 500 * time.Millisecond
	// minPingPeriod is half of the 10 s that clients are promised, since pings can bunch up.
	minPingPeriod = 5 * time.Second
)

// Server is the frame service with admission, security, health, reflection, logs and metrics around it.
type Server struct {
	config  Config
	grpc    *grpc.Server
	web     *http.Server
	gate    *admission.Gate
	health  *health.Server
	frames  *frameService
	metrics *metrics.Metrics
	policy  security.Policy
	certs   *security.Reloaded[tls.Config] // nil without TLS

	stopBackground context.CancelFunc
}

// NewServer returns a server that is ready for its first frame. Stop or Drain releases it.
func NewServer(config Config) (*Server, error) {
	config = config.withDefaults()
	if err := admission.CheckGRPC(); err != nil {
		return nil, err
	}
	frames := newFrameService(config)
	s := &Server{config: config, health: health.NewServer(), frames: frames, metrics: frames.metrics}
	s.web = &http.Server{ReadHeaderTimeout: handshakeTimeout, IdleTimeout: config.Timeouts.Idle, MaxHeaderBytes: admission.MaxHeaderBytes}
	if err := s.loadSecurity(config.Security); err != nil {
		return nil, err
	}
	if _, err := tokens.CL100K(); err != nil {
		return nil, err
	}
	s.gate = admission.New(admission.Config{
		RequestBytes: config.Limits.RequestBytes,
		Streams:      config.Limits.Streams,
		MemoryBytes:  config.Limits.MemoryBytes,
		IdleTimeout:  config.Timeouts.Idle,
		SendTimeout:  config.Timeouts.Send,
		MaxAge:       config.Timeouts.StreamAge,
		Refuse:       frames.refuse,
	})
	s.grpc = grpc.NewServer(s.options()...)
	pb.RegisterFrameServiceServer(s.grpc, frames)
	grpc_health_v1.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
	s.health.SetServingStatus(pb.FrameService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	s.metrics.RPCs.InitializeMetrics(s.grpc)
	s.registerGauges()
	s.pollFiles()

	var background context.Context
	background, s.stopBackground = context.WithCancel(context.Background())
	go repeat(background, s.gate.SweepPeriod(), s.gate.Sweep)
	go repeat(background, pollPeriod, s.pollFiles)
	return s, nil
}

// repeat runs job once in each period, until ctx ends.
func repeat(ctx context.Context, period time.Duration, job func()) {
	for ticks := time.Tick(period); ; job() {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) options() []grpc.ServerOption {
	timeouts := s.config.Timeouts
	options := append(s.gate.ServerOptions(pb.FrameService_FrameStream_FullMethodName, pb.FrameService_PromptStream_FullMethodName),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingPeriod, PermitWithoutStream: true}),
		// An old connection takes no new streams, but has no deadline for those that it has.
		grpc.KeepaliveParams(keepalive.ServerParameters{
			Time: timeouts.Keepalive, Timeout: timeouts.Keepalive,
			MaxConnectionIdle: timeouts.Idle, MaxConnectionAge: timeouts.ConnectionAge,
		}),
	)
	if s.certs != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(security.Current(s.certs))))
	}
	return append(options, s.interceptors()...)
}

// Serve answers gRPC on a listener until Stop or Drain.
func (s *Server) Serve(listener net.Listener) error { return s.grpc.Serve(s.gate.Listener(listener)) }

// Unready makes the health checks fail, so that balancers turn away. Streams are still served.
func (s *Server) Unready() { s.health.Shutdown() }

// Drain finishes the frames in hand, ends each stream with UNAVAILABLE, and stops the server. When
// ctx ends it cuts off the clients that are left, and reports that it had to.
func (s *Server) Drain(ctx context.Context) (clean bool) {
	s.Unready()
	defer s.Stop()
	callOff := context.AfterFunc(ctx, s.Stop)
	var both sync.WaitGroup
	both.Go(func() { _ = s.web.Shutdown(ctx) })
	both.Go(s.grpc.GracefulStop)
	s.gate.Drain()
	both.Wait()
	return callOff() && ctx.Err() == nil
}

// Stop closes the listeners and every connection at once.
func (s *Server) Stop() {
	s.Unready()
	s.stopBackground()
	s.gate.CloseConnections() // or gRPC would wait for those in their handshake
	s.grpc.Stop()
	_ = s.web.Close()
}
