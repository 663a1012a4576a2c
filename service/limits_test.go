package service_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
	"github.com/kernelframe/kernelframe/traces/compose"
)

// deepTyped nests so many objects in all: the kernel, wake, and those in its extra.
func deepTyped(t *testing.T, depth int) *pb.FrameStreamRequest {
	return parse(t, `{"kernel":{"wake":{"extra":`+servertest.Deep(depth-1)+`}}}`)
}

// repeatedKey restates a section whose long name is printed again for each of its cells.
func repeatedKey(nameSize, cells int) *pb.FrameStreamRequest {
	name, members := strings.Repeat("k", nameSize), make([]string, cells)
	for i := range members {
		members[i] = fmt.Sprintf(`"m%d":1`, i)
	}
	request := servertest.JSON(`{"` + name + `":{` + strings.Join(members, ",") + `}}`)
	request.Panes = []*pb.Pane{{Restates: []string{name}}}
	return request
}

func TestTheStatedLimitsCanBeReached(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t, service.Config{})
	largest := servertest.JSON(servertest.Long(4<<20 - 5))
	if size := proto.Size(largest); size != 4<<20 {
		t.Fatalf("the request has %d bytes", size)
	}
	for name, request := range map[string]*pb.FrameStreamRequest{
		"size":          largest,
		"nesting":       servertest.JSON(servertest.Deep(512)),
		"typed nesting": deepTyped(t, 512),
		"row nesting":   parse(t, `{"kernel":{"claims":{"rows":[{"id":"a","extra":`+servertest.Deep(510)+`}]}}}`),
		"cells":         servertest.JSON(servertest.Wide(500_000)),
		"rendered size": repeatedKey(1000, 8000),
	} {
		response, err := server.Open(t).Try(request)
		if err == nil {
			err = new(compose.Composer).Add(response)
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRequestsPastALimitAreRefusedAndCounted(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t, service.Config{})
	counts := map[string]int{}
	for _, c := range []struct {
		cause, message string
		request        *pb.FrameStreamRequest
	}{
		{"request_size", "the request has 4194305 bytes", servertest.JSON(servertest.Long(4<<20 - 4))},
		{"nesting", "state_json: a.a.a", servertest.JSON(servertest.Deep(513))},
		{"nesting", "kernel: wake.a.a", deepTyped(t, 513)},
		{"nesting", "kernel: over the nesting limit of 512", deepTyped(t, 600)},
		{"nesting", "kernel: over the nesting limit of 512", deepTyped(t, 2000)},
		{"cells", "state_json: a[499999]", servertest.JSON(servertest.Wide(500_001))},
		{"cells", "kernel: over the cells limit", servertest.EmptyRows(2_000_000)},
		{"rendered_size", "panes[0]: over the rendered_size limit of 8388608", repeatedKey(1000, 9000)},
		{"entries", "panes: over the entries limit of 1024", &pb.FrameStreamRequest{State: servertest.JSON("{}").GetState(), Panes: make([]*pb.Pane, 1025)}},
		{"entries", "panes: over the entries limit", servertest.Encoded(bytes.Repeat(servertest.Field(nil, 3), 2_000_000))},
		{"invalid_request", "request: the bytes are not a valid kernelframe.v1.FrameStreamRequest", servertest.Encoded([]byte{0xff})},
		{"invalid_request", "request: the bytes are not a valid kernelframe.v1.Wake", servertest.Encoded(servertest.Field([]byte{0xff}, 1, 1))},
		{"invalid_request", "state_json: invalid UTF-8", servertest.Encoded(servertest.Field([]byte("{\"a\":\"\xff\"}"), 2))},
		{"invalid_request", "kernel: invalid UTF-8 in kernelframe.v1.Wake.reason", servertest.Encoded(servertest.Field([]byte{0xff}, 1, 1, 1))},
	} {
		code := "ResourceExhausted "
		if c.cause == "invalid_request" {
			code = "InvalidArgument "
		}
		_, err := server.Open(t).Try(c.request)
		wantRefusal(t, err, code+c.cause+" never")
		if message := status.Convert(err).Message(); !strings.HasPrefix(message, c.message) {
			t.Errorf("got %q, want %q", message, c.message)
		}
		if counts[c.cause]++; server.Rejections(c.cause) != counts[c.cause] {
			t.Errorf("%q was not counted once", c.message)
		}
	}
	_ = server.Conn.Close()
	server.Await("kernelframe_memory_held_bytes", 0)
}

func TestAFullServerRefusesNewcomersAndServesTheRest(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t, service.Config{Limits: service.Limits{MemoryBytes: 16 << 20}})
	steady, wakes := server.Open(t), servertest.Example(t, "day")
	steady.Frame(wakes[0])
	flood := server.Dial()
	var err error
	for err == nil {
		err = tryFrame(t, flood)
	}
	wantRefusal(t, err, "ResourceExhausted memory elsewhere")
	servertest.Eventually(t, "a connection is refused", func() bool {
		server.DialRaw(t)
		return server.Rejections("connections") > 0
	})
	for _, wake := range wakes {
		steady.Frame(wake)
	}
	_ = flood.Conn.Close()
	servertest.Eventually(t, "there is room again", func() bool { return tryFrame(t, &server.Client) == nil })
}

func TestLargeFramesTakeTurns(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t, service.Config{Limits: service.Limits{MemoryBytes: 48 << 20}})
	request, errs := servertest.JSON(servertest.Wide(30_000)), make(chan error)
	const streams = 8 // whose working memory, all at once, would be twice the limit
	for range streams {
		stream := server.Open(t)
		go func() {
			_, err := stream.Try(request)
			errs <- err
		}()
	}
	for range streams {
		if err := <-errs; err != nil {
			t.Error(err)
		}
	}
}
