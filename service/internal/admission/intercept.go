package admission

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

const (
	// MaxHeaderBytes bounds the headers of a call, in gRPC and in HTTP.
	MaxHeaderBytes      = 16 << 10
	maxSideRequestBytes = 4 << 10
	// spareStreams lets one connection go past the limit on streams and be refused. At HTTP/2's own
	// limit a client waits in silence instead.
	spareStreams = 1024
)

// ServerOptions returns the transport settings that the accounts rest on. Calls to any method but
// frameMethods are side calls. The server also needs Listener and both interceptors.
func (g *Gate) ServerOptions(frameMethods ...string) []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.StaticStreamWindowSize(window),
		grpc.StaticConnWindowSize(16 * window), // it holds no memory: gRPC reopens it as data arrives
		grpc.ReadBufferSize(16 << 10),
		grpc.MaxHeaderListSize(MaxHeaderBytes),
		grpc.MaxRecvMsgSize(maxSideRequestBytes), // receive has its own limit
		grpc.MaxConcurrentStreams(uint32(g.config.Streams + spareStreams)),
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2("proto")}),
		experimental.BufferPool(buffers),
		grpc.InTapHandle(func(ctx context.Context, info *tap.Info) (context.Context, error) {
			if slices.Contains(frameMethods, info.FullMethodName) {
				return ctx, nil
			}
			return g.openSide(ctx, info)
		}),
	}
}

type callKey struct{}

// CallOf returns the call that a handler's context belongs to.
func CallOf(ctx context.Context) *Call {
	call, _ := ctx.Value(callKey{}).(*Call)
	return call
}

func (g *Gate) newCall(ctx context.Context, headers metadata.MD) *Call {
	c := &Call{gate: g, conn: connOf(ctx), base: callBytes, priority: forNew}
	for name, values := range headers {
		for _, value := range values {
			c.base += int64(len(name) + len(value))
		}
	}
	c.ctx = context.WithValue(ctx, callKey{}, c)
	return c
}

// openSide admits a side call as its headers arrive, since gRPC waits for a unary request before it
// runs any interceptor.
func (g *Gate) openSide(parent context.Context, info *tap.Info) (context.Context, error) {
	ctx, cancel := context.WithCancel(parent)
	c := g.newCall(ctx, info.Header)
	c.side, c.priority, c.abort = true, forSteady, func(*status.Status) { cancel() }
	if c.patient = info.FullMethodName == grpc_health_v1.Health_Watch_FullMethodName; !c.patient {
		c.base += windowBytes
	}
	c.enter(receiving)
	if err := g.admit(c); err != nil {
		cancel()
		return parent, g.config.Refuse("", err).Err()
	}
	context.AfterFunc(ctx, c.close)
	return c.ctx, nil
}

// UnaryInterceptor accounts for the responses of unary side calls.
func (g *Gate) UnaryInterceptor(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	c := CallOf(ctx)
	reply, err := handler(ctx, request)
	if err == nil {
		reply, err = c.encode(reply)
	}
	return reply, c.conclude(err)
}

// StreamInterceptor admits frame streams, and turns the errors of all streams into statuses. It goes
// after authentication, so that callerOf can tell whose stream it is.
func (g *Gate) StreamInterceptor(callerOf func(context.Context) Caller) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		ctx := stream.Context()
		c := CallOf(ctx)
		if c != nil { // a side call, which is admitted already
			c.attach(ctx)
			return c.conclude(handler(server, &accountedStream{stream, c, ctx}))
		}
		headers, _ := metadata.FromIncomingContext(ctx)
		c = g.newCall(ctx, headers)
		c.caller = callerOf(ctx)
		if age := g.config.MaxAge; age > 0 {
			// Streams that opened together must not all move together.
			c.expires = time.Now().Add(age - age/10 + rand.N(age/5+1))
		}
		c.attach(ctx)
		if err := g.admit(c); err != nil {
			return c.conclude(err)
		}
		defer c.close()
		return c.conclude(handler(server, &accountedStream{stream, c, c.ctx}))
	}
}

func (c *Call) attach(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stream = grpc.ServerTransportStreamFromContext(ctx).(transportStream) // see CheckGRPC
	c.abort = func(outcome *status.Status) { _ = c.stream.WriteStatus(outcome) }
}

// accountedStream charges for what it sends. A frame stream is read by Call.Handle, not through it.
type accountedStream struct {
	grpc.ServerStream
	call *Call
	ctx  context.Context
}

func (s *accountedStream) Context() context.Context { return s.ctx }

func (s *accountedStream) RecvMsg(message any) error {
	if err := s.call.await(); err != nil {
		return err
	}
	return s.ServerStream.RecvMsg(message)
}

func (s *accountedStream) SendMsg(message any) error {
	encoded, err := s.call.encode(message)
	if err != nil {
		return err
	}
	return s.ServerStream.SendMsg(encoded)
}
