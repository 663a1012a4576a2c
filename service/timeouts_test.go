package service_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

const memoryHeld = "kernelframe_memory_held_bytes"

func startWith(t *testing.T, timeouts service.Timeouts) *servertest.Server {
	t.Parallel()
	return servertest.Start(t, service.Config{Timeouts: timeouts})
}

func watchHealth(t *testing.T, server *servertest.Server) grpc_health_v1.Health_WatchClient {
	t.Helper()
	watch, err := grpc_health_v1.NewHealthClient(server.Conn).Watch(t.Context(), nil)
	if err == nil {
		_, err = watch.Recv()
	}
	if err != nil {
		t.Fatal(err)
	}
	return watch
}

func TestAnIdleStreamIsClosedButAHealthWatchIsNot(t *testing.T) {
	server := startWith(t, service.Timeouts{Idle: 500 * time.Millisecond})
	watch := watchHealth(t, server)
	_, err := server.Open(t).Recv()
	wantRefusal(t, err, "Unavailable idle elsewhere")
	server.Unready()
	if update, err := watch.Recv(); update.GetStatus() != grpc_health_v1.HealthCheckResponse_NOT_SERVING {
		t.Errorf("the watch got %v, %v", update, err)
	}
}

func TestABusyStreamMovesWhenItIsOld(t *testing.T) {
	server := startWith(t, service.Timeouts{StreamAge: 200 * time.Millisecond})
	var err error
	for stream := server.Open(t); err == nil; {
		_, err = stream.Try(tiny)
	}
	wantRefusal(t, err, "Unavailable max_age elsewhere")
	server.Await(`kernelframe_rejections_total{cause="max_age"}`, 1)
}

func TestAnOldConnectionKeepsItsStreamsAndGetsNoMore(t *testing.T) {
	server := startWith(t, service.Timeouts{ConnectionAge: time.Second})
	old := server.Open(t)
	old.Frame(tiny)
	server.Conn.WaitForStateChange(t.Context(), connectivity.Ready)
	server.Open(t).Frame(tiny)
	server.Await("kernelframe_connections_active", 2)
	old.Frame(tiny)
}

func TestAStalledReaderIsCutOffAlone(t *testing.T) {
	server := startWith(t, service.Timeouts{Send: 3 * time.Second})
	client := server.Dial(servertest.SmallWindows())
	bystander, stalled := client.Open(t), client.Open(t)
	// gRPC queues one response of any size at once, so the server's Send does not even block.
	if err := stalled.Send(servertest.JSON(servertest.Long(1 << 20))); err != nil {
		t.Fatal(err)
	}
	server.Await(`kernelframe_rejections_total{cause="slow_reader"}`, 1)
	server.Await("kernelframe_streams_active", 1)
	bystander.Frame(tiny)
	if held := server.Metric(memoryHeld); held < 1<<20 {
		t.Errorf("the unread response is not among the %v bytes held", held)
	}
	_, _ = stalled.Recv()
	_, err := stalled.Recv()
	wantRefusal(t, err, "Unavailable slow_reader elsewhere")
	servertest.Eventually(t, "it is given back", func() bool { return server.Metric(memoryHeld) < 1<<20 })
}

func TestAClientThatNeverReadsLosesItsConnection(t *testing.T) {
	server := startWith(t, service.Timeouts{Send: time.Second})
	stalled := server.Dial(servertest.SmallWindows()).Open(t)
	for stalled.Send(tiny) == nil {
	}
	server.Await(`kernelframe_rejections_total{cause="slow_reader"}`, 1)
	server.Await(memoryHeld, 0)
}

func TestHalfSentRequestsAreChargedAndCutOff(t *testing.T) {
	server := startWith(t, service.Timeouts{Send: time.Hour})
	crashed := server.DialRaw(t)
	servertest.Eventually(t, "they fill the memory", func() bool {
		for range 20 {
			crashed.Begin(4<<20, []byte("half"))
		}
		return server.Rejections("memory") > 0
	})
	servertest.Eventually(t, "a full server stops waiting for them", func() bool { return server.Rejections("slow_request") > 0 })
	_ = crashed.Close()
	server.Await(memoryHeld, 0)
}

func TestAHalfSentHealthCheckIsCutOff(t *testing.T) {
	server := startWith(t, service.Timeouts{Send: 100 * time.Millisecond})
	server.DialRaw(t).BeginCall(grpc_health_v1.Health_Check_FullMethodName, 100, nil)
	server.Await(`kernelframe_rejections_total{cause="slow_request"}`, 1)
	server.Await(memoryHeld, 64<<10) // the connection
}

func TestKeepaliveFindsADeadPeer(t *testing.T) {
	server := startWith(t, service.Timeouts{Keepalive: time.Second, Send: time.Hour})
	dead := server.DialRaw(t)
	dead.Begin(100, nil)
	<-dead.Closed
	server.Await(memoryHeld, 0)
}

func TestDrainFinishesTheFrameInHand(t *testing.T) {
	server := startWith(t, service.Timeouts{Send: time.Hour})
	quiet, watch := server.Open(t), watchHealth(t, server)
	quiet.Frame(tiny)
	wire, _ := proto.Marshal(servertest.JSON(servertest.Long(60_000)))
	before := server.Metric(memoryHeld)
	finish := server.DialRaw(t).Begin(len(wire), wire[:10])
	servertest.Eventually(t, "the request has begun", func() bool { return server.Metric(memoryHeld) > before+64<<10+60_000 })

	ctx, giveUp := context.WithCancel(t.Context())
	drained := make(chan bool)
	go func() { drained <- server.Drain(ctx) }()
	_, err := quiet.Recv()
	wantRefusal(t, err, "Unavailable draining elsewhere")
	for err = nil; err == nil; {
		_, err = watch.Recv()
	}
	wantRefusal(t, err, "Unavailable draining elsewhere")
	if code, _ := server.Get("/readyz"); code != http.StatusServiceUnavailable {
		t.Errorf("/readyz gives %d", code)
	}
	finish(wire[10:])
	server.Await(`kernelframe_frames_total{kind="keyframe",reason="open"}`, 2)
	server.Await(`kernelframe_rejections_total{cause="draining"}`, 3)
	giveUp()
	<-drained
}

func TestAClientMaySendAheadAndCloseItsSide(t *testing.T) {
	server := startWith(t, service.Timeouts{})
	stream, wakes := server.Open(t), servertest.Example(t, "book")
	go func() {
		for _, wake := range wakes {
			_ = stream.Send(wake)
		}
		_ = stream.CloseSend()
	}()
	var last *pb.FrameStreamResponse
	for response, err := stream.Recv(); err == nil; response, err = stream.Recv() {
		last = response
	}
	if int(last.GetSeq()) != len(wakes) {
		t.Errorf("%d of %d requests were answered", last.GetSeq(), len(wakes))
	}
	server.Await(memoryHeld, 64<<10) // the connection
}
