package servertest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Refusal spells out an error's status, cause and advice, as in "Unavailable idle elsewhere".
func Refusal(err error) string {
	refusal := status.Convert(err)
	for _, detail := range refusal.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return fmt.Sprint(refusal.Code(), " ", strings.ToLower(info.GetReason()), " ", info.GetMetadata()["retry"])
		}
	}
	return refusal.Code().String()
}

// SmallWindows keeps a client from buffering much of what it does not read.
func SmallWindows() grpc.DialOption { return grpc.WithStaticStreamWindowSize(64 << 10) }

// Wide returns a JSON state of so many cells, with a list of zeros.
func Wide(cells int) string { return `{"a":[0` + strings.Repeat(",0", cells-2) + `]}` }

// Deep returns a JSON state of so many objects, one inside another.
func Deep(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }

// Long returns a JSON state of exactly so many bytes, nearly all in one string.
func Long(size int) string { return `{"a":"` + strings.Repeat("a b ", size/4)[:size-8] + `"}` }

// RawConn is an HTTP/2 connection that can stop where a gRPC client cannot, as a crashing one does.
// It discards all that it is sent, and so answers no ping and grants no window.
type RawConn struct {
	net.Conn
	// Closed is closed when the server has hung up.
	Closed <-chan struct{}
	framer *http2.Framer
	next   uint32
}

// DialRaw opens a raw connection that ends with t.
func (s *Client) DialRaw(t testing.TB) *RawConn {
	t.Helper()
	conn, err := net.Dial("tcp", s.Addr)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	closed := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(closed)
	}()
	c := &RawConn{Conn: conn, Closed: closed, framer: http2.NewFramer(conn, nil), next: 1}
	_, _ = conn.Write([]byte(http2.ClientPreface)) // a full server may have hung up already
	_ = c.framer.WriteSettings()
	return c
}

// Begin opens a frame stream, announces a request of size bytes, and sends only its start. The
// function that it returns sends more. Together they must stay within the window of 64 KiB.
func (c *RawConn) Begin(size int, start []byte) (more func([]byte)) {
	return c.BeginCall(pb.FrameService_FrameStream_FullMethodName, size, start)
}

// BeginCall is Begin for any method.
func (c *RawConn) BeginCall(method string, size int, start []byte) (more func([]byte)) {
	var block bytes.Buffer
	headers, id := hpack.NewEncoder(&block), c.next
	c.next += 2
	for _, h := range [][2]string{{":method", "POST"}, {":scheme", "http"}, {":path", method}, {":authority", "test"}, {"content-type", "application/grpc"}} {
		_ = headers.WriteField(hpack.HeaderField{Name: h[0], Value: h[1]})
	}
	// Writes fail once the server cuts the connection off, which tests see in its metrics.
	_ = c.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block.Bytes(), EndHeaders: true})
	more = func(data []byte) {
		for part := range slices.Chunk(data, 16<<10) {
			_ = c.framer.WriteData(id, false, part)
		}
	}
	more(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(size)), start...))
	return more
}

// Encoded returns a request that is sent as these very bytes, whether or not they are valid.
func Encoded(wire []byte) *pb.FrameStreamRequest {
	request := &pb.FrameStreamRequest{}
	request.ProtoReflect().SetUnknown(wire)
	return request
}

// Field encodes content as a field inside messages, from the outermost field's number to its own.
func Field(content []byte, numbers ...protowire.Number) []byte {
	for _, number := range slices.Backward(numbers) {
		content = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	return content
}

// EmptyRows returns a typed request of so many positions, at two bytes each.
func EmptyRows(count int) *pb.FrameStreamRequest {
	return Encoded(Field(bytes.Repeat(Field(nil, 1), count), 1, 3))
}
