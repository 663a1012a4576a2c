// Package connect gives framectl a frame service: a running one, or the real server embedded.
package connect

import (
	"context"
	"math"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
)

// Service connects to the server at addr. With no address it starts one that listens in memory only.
func Service(addr string) (client pb.FrameServiceClient, stop func(), err error) {
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	}
	stopServer := func() {}
	if addr == "" {
		server, err := service.NewServer(service.Config{})
		if err != nil {
			return nil, nil, err
		}
		listener := bufconn.Listen(1 << 20)
		go func() { _ = server.Serve(listener) }() // a failure reaches the caller through its stream
		addr, stopServer = "passthrough:///embedded", server.Stop
		options = append(options, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return listener.DialContext(ctx)
		}))
	}
	conn, err := grpc.NewClient(addr, options...)
	if err != nil {
		stopServer()
		return nil, nil, err
	}
	return pb.NewFrameServiceClient(conn), func() { _ = conn.Close(); stopServer() }, nil
}
