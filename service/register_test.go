package service_test

import (
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestTheServiceRunsOnACallersOwnServer(t *testing.T) {
	own := grpc.NewServer()
	service.Register(own, service.Config{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = own.Serve(listener) }()
	defer own.Stop()
	stream, wakes := servertest.Connect(t, listener.Addr().String()).Open(t), servertest.Example(t, "pat")
	if first, second := stream.Frame(wakes[0]), stream.Frame(wakes[1]); first.GetLegend() == "" || second.GetKind() != pb.FrameKind_FRAME_KIND_DELTA {
		t.Errorf("got %v and %v", first, second)
	}
	if _, err := stream.Try(servertest.JSON(`{"a":`)); status.Code(err) != codes.InvalidArgument {
		t.Errorf("broken JSON gives %v", err)
	}
}
