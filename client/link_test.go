package client_test

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

type watchedStream struct {
	grpc.ClientStream
	see func(*pb.PromptStreamResponse)
}

func (s watchedStream) RecvMsg(m any) error {
	err := s.ClientStream.RecvMsg(m)
	if err == nil {
		s.see(m.(*pb.PromptStreamResponse))
	}
	return err
}

func onResponse(see func(*pb.PromptStreamResponse)) client.Option {
	return client.WithDialOptions(grpc.WithStreamInterceptor(
		func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, options...)
			return watchedStream{stream, see}, err
		}))
}

func countDials(dials *atomic.Int32) client.Option {
	return client.WithDialOptions(grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}))
}

// hang stops the server without closing its sockets.
func (p *process) hang(t *testing.T) (resume func()) {
	must(t, p.command.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(p.command.Process.Pid, nil, syscall.WUNTRACED, nil)
	must(t, err)
	return func() { must(t, p.command.Process.Signal(syscall.SIGCONT)) }
}

func TestALateAnswerNeverReachesTheNextCall(t *testing.T) {
	server := startProcess(t, "127.0.0.1:0")
	a := newAgent(t, connect(t, server.addr).Conversation())
	a.turn("open")
	for _, want := range []error{context.DeadlineExceeded, context.Canceled} {
		resume := server.hang(t)
		ctx, cancel := context.WithCancel(t.Context())
		if want == context.Canceled { //nolint:errorlint // not an error that was returned
			time.AfterFunc(50*time.Millisecond, cancel)
		} else {
			cancel()
			ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
		}
		_, err := a.Append(ctx, stateAt(-1), &a.messages)
		cancel()
		wantError(t, err, want, "kernelframe")
		resume()
		// On a loaded machine the call may have ended before it sent anything, and kept its stream.
		frame, err := a.Append(t.Context(), stateAt(777), &a.messages)
		if err != nil || !strings.Contains(frame.Text, "turn=777\n") {
			t.Fatalf("got %+v, %v", frame, err)
		}
		a.turn("")
	}
}

func TestServiceDownIsAnErrorWithinTheDefaultDeadline(t *testing.T) {
	server := startProcess(t, "127.0.0.1:0")
	server.kill()
	frames := connect(t, server.addr, client.WithTimeout(200*time.Millisecond))
	conversation := frames.Conversation()
	frame, err := conversation.Frame(t.Context(), "{}", nil)
	wantError(t, err, client.ErrUnavailable, "deadline exceeded")
	if frame != nil {
		t.Errorf("got %+v", frame)
	}
	_, err = frames.Legend(t.Context())
	wantError(t, err, client.ErrUnavailable, "deadline exceeded")

	// A call with more time waits for the server to come back.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := conversation.Frame(ctx, "{}", nil)
		result <- err
	}()
	startProcess(t, server.addr)
	must(t, <-result)
}

func TestStreamsSpreadOverReplicasOnOneConnectionEach(t *testing.T) {
	first, second := servertest.Start(t, service.Config{}), servertest.Start(t, service.Config{})
	var dials atomic.Int32
	frames := connect(t, first.Addr+", "+second.Addr, countDials(&dials))
	var agents []*agent
	for min(first.Metric("kernelframe_streams_active"), second.Metric("kernelframe_streams_active")) < 20 {
		if len(agents) > 900 {
			t.Fatal("one replica has nearly all the streams")
		}
		agents = append(agents, newAgent(t, frames.Conversation()))
		agents[len(agents)-1].turn("open")
	}
	if dials.Load() != 2 {
		t.Errorf("%d connections", dials.Load())
	}
	first.Stop()
	for _, a := range agents {
		_, err := a.Append(t.Context(), stateAt(0), &a.messages)
		must(t, err)
		a.turn("")
	}
	awaitStreams(t, second, float64(len(agents)))
	frames.Close()
	awaitStreams(t, second, 0)
}

func TestAHungReplicaLeavesTimeForAnother(t *testing.T) {
	t.Parallel()
	hung, spare := startProcess(t, "127.0.0.1:0"), startProcess(t, "127.0.0.1:0")
	spare.kill()
	a := newAgent(t, connect(t, hung.addr+","+spare.addr).Conversation())
	a.turn("open")
	startProcess(t, spare.addr)
	hung.hang(t)
	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Second)
	defer cancel()
	frame, err := a.Append(ctx, stateAt(2), &a.messages)
	if err != nil || frame.Reason != "open" {
		t.Fatalf("got %+v, %v", frame, err)
	}
}

func TestAWrongAnswerIsNeverReturned(t *testing.T) {
	for name, spoil := range map[string]func(*pb.PromptStreamResponse){
		"empty":    func(r *pb.PromptStreamResponse) { r.Frame.Text = "" },
		"no frame": func(r *pb.PromptStreamResponse) { r.Frame = nil },
	} {
		answers := 0
		frames, _ := serve(t, onResponse(func(r *pb.PromptStreamResponse) {
			if answers++; answers == 1 {
				spoil(r)
			}
		}))
		if frame, err := frames.Keyframe(t.Context(), "{}"); err != nil || frame.Text == "" || answers != 2 {
			t.Errorf("%s: %d answers", name, answers)
		}
	}
}

func TestARefusalIsNotRetried(t *testing.T) {
	frames, server := serve(t)
	_, err := frames.Keyframe(t.Context(), `{"a":1,"a":2}`)
	if status.Code(err) != codes.InvalidArgument || server.Metric(`kernelframe_rejections_total{cause="invalid_request"}`) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestCloseEndsCallsInFlightAndLaterOnes(t *testing.T) {
	server := startProcess(t, "127.0.0.1:0")
	frames := connect(t, server.addr)
	a := newAgent(t, frames.Conversation())
	a.turn("open")
	server.hang(t)
	time.AfterFunc(20*time.Millisecond, frames.Close)
	for range 2 {
		_, err := a.Frame(t.Context(), "{}", nil)
		wantError(t, err, client.ErrClosed, "closed")
	}
	a.Close()
}

func TestBadSettingsAreRefused(t *testing.T) {
	// New makes no connection, so the remote name is never looked up.
	for want, option := range map[string]client.Option{
		"WithTimeout":        client.WithTimeout(0),
		"WithPool":           client.WithPool(0, time.Second),
		"WithLogger":         client.WithLogger(nil),
		"WithToken needs":    client.WithToken(""),
		"visible ASCII":      client.WithToken("a\nb"),
		"WithPlaintextToken": client.WithToken("secret"),
	} {
		if _, err := client.New("127.0.0.1:1,frames.invalid:1", option); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
	connect(t, "frames.invalid:1", client.WithToken("secret"), client.WithPlaintextToken())
	for _, addr := range []string{"", "127.0.0.1:1,", "http://127.0.0.1:1"} {
		if _, err := client.New(addr); err == nil {
			t.Errorf("took the address %q", addr)
		}
	}
}

func TestAStreamOutlivesItsConnectionsAge(t *testing.T) {
	var dials atomic.Int32
	frames := connect(t, startProcess(t, "127.0.0.1:0", "--max-connection-age", "50ms").addr, countDials(&dials))
	a := newAgent(t, frames.Conversation(client.RefreshAfter(0)))
	a.turn("open")
	for deadline := time.Now().Add(time.Minute); dials.Load() < 3; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the connection was never replaced")
		}
		_, err := frames.Keyframe(t.Context(), "{}")
		must(t, err)
		a.turn("")
	}
}

func TestADrainCostsOneKeyframeAndNoError(t *testing.T) {
	draining, spare := startProcess(t, "127.0.0.1:0"), startProcess(t, "127.0.0.1:0")
	spare.kill()
	a := newAgent(t, connect(t, draining.addr+","+spare.addr).Conversation())
	a.turn("open")
	startProcess(t, spare.addr)
	must(t, draining.command.Process.Signal(syscall.SIGTERM))
	for reason := ""; reason != "open"; {
		frame, err := a.Append(t.Context(), stateAt(0), &a.messages)
		must(t, err)
		reason = frame.Reason
	}
	a.turn("")
}
