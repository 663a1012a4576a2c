// Package servertest runs the real server on loopback for tests.
package servertest

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/replica"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/traces"
)

// Server is a running server and a connection to it. Both end with the test.
type Server struct {
	*service.Server
	Client
}

// Start starts a server on a free port.
func Start(t testing.TB, config service.Config) *Server {
	t.Helper()
	server, err := service.NewServer(config)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	admin := httptest.NewServer(server.AdminHandler())
	t.Cleanup(admin.Close)
	return &Server{server, *Client{Addr: listener.Addr().String(), MetricsAddr: admin.Listener.Addr().String(), t: t}.Dial()}
}

// Client is a connection to a server, with the server's metrics address at hand.
type Client struct {
	Addr, MetricsAddr string
	Conn              *grpc.ClientConn
	t                 testing.TB
}

// Connect returns a connection to a server that the test has started by itself.
func Connect(t testing.TB, addr string) *Client { return Client{Addr: addr, t: t}.Dial() }

// Dial returns another connection to the same server: plain, unless the options say otherwise.
func (s Client) Dial(options ...grpc.DialOption) *Client {
	s.t.Helper()
	conn, err := grpc.NewClient(s.Addr, append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	}, options...)...)
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	s.Conn = conn
	return &s
}

// Get returns the status and the body of a page on the metrics address.
func (s *Client) Get(path string) (status int, body string) {
	status, body, err := replica.Get(s.MetricsAddr, path)
	must(s.t, err)
	return status, body
}

// Rejections returns how many times the server has given a cause.
func (s *Client) Rejections(cause string) int {
	s.t.Helper()
	return int(s.Metric(`kernelframe_rejections_total{cause="` + cause + `"}`))
}

// Await waits until a series has a value.
func (s *Client) Await(series string, want float64) {
	s.t.Helper()
	Eventually(s.t, fmt.Sprint(series, " is ", want), func() bool { return s.Metric(series) == want })
}

// patience is long, so that tests pass on a loaded machine.
const patience = time.Minute

// Eventually waits until something holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(5*time.Millisecond+time.Since(start)/2, 200*time.Millisecond)) {
		if time.Since(start) > patience {
			t.Fatalf("never true: %s", what)
		}
	}
}

// Metric returns the value of a series, spelled as /metrics spells it.
func (s *Client) Metric(series string) float64 {
	s.t.Helper()
	metrics, err := replica.Scrape(s.MetricsAddr)
	value, found := metrics[series]
	if !found {
		s.t.Fatalf("no series %s (%v)", series, err)
	}
	return value
}

// Stream is one conversation, in lock step.
type Stream struct {
	pb.FrameService_FrameStreamClient
	t testing.TB
}

// Open opens a stream that ends with t.
func (s *Client) Open(t testing.TB) *Stream {
	t.Helper()
	stream, err := s.TryOpen(t.Context())
	must(t, err)
	stream.t = t
	return stream
}

// TryOpen opens a stream that ends with ctx.
func (s *Client) TryOpen(ctx context.Context) (*Stream, error) {
	stream, err := pb.NewFrameServiceClient(s.Conn).FrameStream(ctx)
	return &Stream{stream, s.t}, err
}

// Try sends a request, and returns its response or the status that ended the stream.
func (s *Stream) Try(request *pb.FrameStreamRequest) (*pb.FrameStreamResponse, error) {
	_ = s.Send(request) // Recv reports whatever went wrong
	return s.Recv()
}

// Frame sends a request that has to succeed.
func (s *Stream) Frame(request *pb.FrameStreamRequest) *pb.FrameStreamResponse {
	s.t.Helper()
	response, err := s.Try(request)
	must(s.t, err)
	return response
}

// JSON returns a request for a JSON state.
func JSON(state string) *pb.FrameStreamRequest {
	return &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: state}}
}

var moduleDir = sync.OnceValue(func() string {
	dir, _ := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/kernelframe/kernelframe").Output() // or the trace is not found
	return strings.TrimSpace(string(dir))
})

// ExamplePath returns the path of a trace in examples/traces, such as "day" or "day.requests".
func ExamplePath(name string) string {
	return filepath.Join(moduleDir(), "examples", "traces", name+".jsonl")
}

// Example returns the wakes of a trace in examples/traces.
func Example(t testing.TB, name string) []*pb.FrameStreamRequest {
	t.Helper()
	wakes, err := traces.ReadAll(ExamplePath(name), strings.HasSuffix(name, ".requests"))
	must(t, err)
	return wakes
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
