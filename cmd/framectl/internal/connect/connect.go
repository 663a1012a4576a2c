// Package connect gives framectl a frame service: a running one, or the real server embedded.
package connect

import (
	"context"
	"errors"
	"math"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/kernelframe/kernelframe/service"
)

// Dial connects to the server, or starts the embedded one, which lasts as long as the process.
func (r Remote) Dial() (*grpc.ClientConn, error) {
	addr, setUp := r.Addr, r.dialOptions
	if r == (Remote{}) {
		addr, setUp = "passthrough:///embedded", embedded
	} else if addr == "" {
		return nil, errors.New("the TLS and token flags need --addr")
	}
	options, err := setUp()
	if err != nil {
		return nil, err
	}
	return grpc.NewClient(addr, append(options, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))...)
}

func embedded() ([]grpc.DialOption, error) {
	server, err := service.NewServer(service.Config{})
	if err != nil {
		return nil, err
	}
	listener := bufconn.Listen(1 << 20)
	go func() { _ = server.Serve(listener) }() // a failure reaches the caller through its stream
	return []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) })}, nil
}
