package admission

import (
	"context"
	"errors"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/emptypb"
)

// CheckGRPC fails if the grpc-go in this build lacks the stream methods that admission needs. A server
// calls it at start-up, so that it does not find out from its first client.
func CheckGRPC() error { return streamsImplement[transportStream]() }

// streamsImplement makes one call in memory, since only a live stream shows its type.
func streamsImplement[T any]() error {
	found := make(chan bool, 1)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		_, ok := grpc.ServerTransportStreamFromContext(stream.Context()).(T)
		found <- ok
		return stream.SendMsg(&emptypb.Empty{})
	}))
	defer server.Stop()
	listener := bufconn.Listen(4 << 10)
	go func() { _ = server.Serve(listener) }() // a failure shows in the call
	conn, err := grpc.NewClient("passthrough:///probe", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.Invoke(context.Background(), "/probe/Call", &emptypb.Empty{}, &emptypb.Empty{}); err != nil || <-found {
		return err
	}
	return errors.New("grpc-go " + grpc.Version + " lacks stream methods that the server's memory limits need: " +
		"build with the version in kernelframe's go.mod, or use service.Register")
}
