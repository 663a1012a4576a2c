// Package local gives a client that needs no address: the frame service runs in this process, with no
// child and no port. It is apart from package client so that a program that only dials does not link the server.
package local

import (
	"context"
	"log/slog"
	"net"
	"os"
	"slices"

	"go.opentelemetry.io/otel"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/service"
)

const bufferBytes = 256 << 10

// New returns a client of a server of its own, which has frame-server's default limits and ends with Close.
// TLS and tokens have no effect, since nothing leaves the process.
func New(options ...client.Option) (*client.Client, error) {
	inMemory := client.WithDialOptions(grpc.WithContextDialer(serve), grpc.WithTransportCredentials(insecure.NewCredentials()))
	return client.New("passthrough:///kernelframe", slices.Concat(options, []client.Option{inMemory, client.WithPlaintextToken()})...)
}

// serve starts a server that lasts as long as the connection that it returns.
func serve(ctx context.Context, _ string) (net.Conn, error) {
	server, err := service.NewServer(service.Config{
		Log:     slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		Tracing: otel.GetTracerProvider(),
	})
	if err != nil {
		return nil, err
	}
	listener := bufconn.Listen(bufferBytes)
	go func() { _ = server.Serve(listener) }() // a failure closes the listener, and so shows in the dial
	conn, err := listener.DialContext(ctx)
	if err != nil {
		server.Stop()
		return nil, err
	}
	return servedConn{conn, server}, nil
}

type servedConn struct {
	net.Conn
	server *service.Server
}

func (c servedConn) Close() error {
	defer c.server.Stop()
	return c.Conn.Close()
}
