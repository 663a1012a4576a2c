package service

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	middleware "github.com/grpc-ecosystem/go-grpc-middleware/v2"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors"
	grpcauth "github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/selector"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
)

func (s *Server) interceptors() []grpc.ServerOption {
	notHealth := selector.MatchFunc(func(_ context.Context, call interceptors.CallMeta) bool {
		return call.Service != grpc_health_v1.Health_ServiceDesc.ServiceName
	})
	onPanic := recovery.WithRecoveryHandler(recovered)
	return []grpc.ServerOption{
		grpc.ChainStreamInterceptor(
			perCall(s.metrics.RPCs.StreamServerInterceptor()),
			perCall(logging.StreamServerInterceptor(streamLogger(s.config.Log),
				logging.WithLogOnEvents(logging.FinishCall), logging.WithLevels(levelOf), logging.WithErrorFields(causeField))),
			selector.StreamServerInterceptor(grpcauth.StreamServerInterceptor(s.authenticate), notHealth),
			s.gate.StreamInterceptor(callerOf),
			recovery.StreamServerInterceptor(onPanic),
		),
		grpc.ChainUnaryInterceptor(
			selector.UnaryServerInterceptor(grpcauth.UnaryServerInterceptor(s.authenticate), notHealth),
			s.gate.UnaryInterceptor,
			recovery.UnaryServerInterceptor(onPanic),
		),
	}
}

// perCall lets an interceptor see a stream begin and end, but not its messages: for each of those it
// would read the clock, and look a series up under a shared lock.
func perCall(intercept grpc.StreamServerInterceptor) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		return intercept(server, stream, info, func(server any, watched grpc.ServerStream) error {
			return handler(server, &middleware.WrappedServerStream{ServerStream: stream, WrappedContext: watched.Context()})
		})
	}
}

// streamLogger leaves out a status's message, which can quote keys and ids from the state.
func streamLogger(log *slog.Logger) logging.Logger {
	return logging.LoggerFunc(func(ctx context.Context, level logging.Level, message string, fields ...any) {
		kept := logging.Fields(fields)
		kept.Delete("grpc.error")
		log.Log(ctx, slog.Level(level), message, kept...)
	})
}

// levelOf does not warn of UNAVAILABLE, which is how a healthy server asks a client to move.
func levelOf(code codes.Code) logging.Level {
	if code == codes.Unavailable {
		return logging.LevelInfo
	}
	return logging.DefaultServerCodeToLevel(code)
}

func causeField(err error) logging.Fields {
	if why := causeIn(err); why != "" {
		return logging.Fields{"cause", why}
	}
	return nil
}

// recovered keeps a panic's value, which could be state, from the log. refuse keeps its stack from
// the client.
func recovered(value any) error { return fmt.Errorf("panic of type %T\n%s", value, debug.Stack()) }
