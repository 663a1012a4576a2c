package service

import (
	"bytes"
	"log/slog"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

func TestAPanicGivesTheClientNoStackAndTheLogNoState(t *testing.T) {
	var log bytes.Buffer
	server, err := NewServer(Config{Log: slog.New(slog.NewJSONHandler(&log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	server.grpc.RegisterService(&grpc.ServiceDesc{ServiceName: "Faulty", Streams: []grpc.StreamDesc{{
		StreamName: "Panic", ServerStreams: true, Handler: func(any, grpc.ServerStream) error { panic("secret") },
	}}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	conn, _ := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	refusal := status.Convert(conn.Invoke(t.Context(), "/Faulty/Panic", &emptypb.Empty{}, &emptypb.Empty{}))
	_ = conn.Close()
	server.Drain(t.Context())

	if refusal.Code() != codes.Internal || refusal.Message() != "the server could not make a proven frame" {
		t.Errorf("the client got %v", refusal)
	}
	if logged := log.String(); !strings.Contains(logged, "panic_test.go") || strings.Contains(logged, "secret") {
		t.Errorf("the log should have the stack and not the value:\n%s", logged)
	}
}
