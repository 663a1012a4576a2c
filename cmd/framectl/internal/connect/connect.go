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

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
)

// Service connects to the server, or starts the embedded one.
func (r Remote) Service() (client pb.FrameServiceClient, stop func(), err error) {
	if r == (Remote{}) {
		return embedded()
	}
	if r.Addr == "" {
		return nil, nil, errors.New("the TLS and token flags need --addr")
	}
	options, err := r.dialOptions()
	if err != nil {
		return nil, nil, err
	}
	return dial(r.Addr, options...)
}

func embedded() (pb.FrameServiceClient, func(), error) {
	server, err := service.NewServer(service.Config{})
	if err != nil {
		return nil, nil, err
	}
	listener := bufconn.Listen(1 << 20)
	client, hangUp, err := dial("passthrough:///embedded", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		server.Stop()
		return nil, nil, err
	}
	go func() { _ = server.Serve(listener) }() // a failure reaches the caller through its stream
	return client, func() { hangUp(); server.Stop() }, nil
}

func dial(addr string, options ...grpc.DialOption) (pb.FrameServiceClient, func(), error) {
	conn, err := grpc.NewClient(addr, append(options, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))...)
	if err != nil {
		return nil, nil, err
	}
	return pb.NewFrameServiceClient(conn), func() { _ = conn.Close() }, nil
}
