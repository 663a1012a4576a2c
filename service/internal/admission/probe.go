package admission

import (
	"errors"
	"net/http"
	"net/http/httptest"

	"google.golang.org/grpc"
)

// CheckGRPC fails if the grpc-go in this build lacks the stream methods that admission needs. A server
// calls it at start-up, so that it does not find out from its first client.
func CheckGRPC() error { return streamsImplement[transportStream]() }

// streamsImplement makes one call in memory, since only a live stream shows its type.
func streamsImplement[T any]() error {
	var found bool
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		_, found = grpc.ServerTransportStreamFromContext(stream.Context()).(T)
		return nil
	}))
	defer server.Stop()
	call := httptest.NewRequest(http.MethodPost, "/probe/Call", nil)
	call.ProtoMajor, call.Header = 2, http.Header{"Content-Type": {"application/grpc"}}
	if server.ServeHTTP(httptest.NewRecorder(), call); found {
		return nil
	}
	return errors.New("grpc-go " + grpc.Version + " lacks stream methods that the server's memory limits need: " +
		"build with the version in kernelframe's go.mod, or use service.Register")
}
