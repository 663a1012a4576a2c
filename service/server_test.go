package service_test

import (
	"context"
	"flag"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/heap"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

// The parallel tests wait for timeouts, so they need no core each.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "32")
	m.Run()
}

func TestADroppedStreamLeavesNothingBehind(t *testing.T) {
	server, wake := servertest.Start(t, service.Config{}), servertest.Example(t, "fund")[0]
	server.Open(t).Frame(wake)
	running, before := goleak.IgnoreCurrent(), heap.Live()

	ctx, drop := context.WithCancel(t.Context())
	for range 40 {
		stream, err := pb.NewFrameServiceClient(server.Conn).FrameStream(ctx)
		if err == nil {
			_ = stream.Send(wake)
			_, err = stream.Recv()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	held := heap.Live() - before
	drop()
	server.Await("kernelframe_streams_active", 1)
	goleak.VerifyNone(t, running)
	if left := heap.Live() - before; left > held/10 {
		t.Errorf("the streams held %d bytes, and %d are left", held, left)
	}
	if frame := server.Open(t).Frame(wake); frame.GetReason() != pb.KeyframeReason_KEYFRAME_REASON_OPEN {
		t.Errorf("the next stream opens with %v", frame.GetReason())
	}
}

func TestMetricsStartAtZeroAndFollowTheFrames(t *testing.T) {
	server := servertest.Start(t, service.Config{})
	_, page := server.Get("/metrics")
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "kernelframe_") && !strings.Contains(line, "_limit") && !strings.Contains(line, "_info") && !strings.HasSuffix(line, " 0\n") {
			t.Errorf("at the start: %s", line)
		}
	}
	_, summary := run(t, server, servertest.Example(t, "pat.requests"), nil)
	for series, want := range map[string]int{
		`kernelframe_frames_total{kind="delta",reason="none"}`:                 7,
		`kernelframe_frames_total{kind="keyframe",reason="structural_change"}`: 1,
		`kernelframe_frames_total{kind="keyframe",reason="guard_tripped"}`:     0,
		`kernelframe_guard_trips_total{guard="restated"}`:                      0,
		`kernelframe_kernel_tokens_total{form="sent"}`:                         summary.All.Sent,
		`kernelframe_kernel_tokens_total{form="full"}`:                         summary.All.Full,
		`kernelframe_delta_ratio_bucket{le="0.3"}`:                             7,
		`kernelframe_frame_duration_seconds_count`:                             9,
		`kernelframe_streams_active`:                                           1,
		`kernelframe_rejections_total{cause="cells"}`:                          0,
	} {
		if got := server.Metric(series); int(got) != want {
			t.Errorf("%s is %v, want %d", series, got, want)
		}
	}
}

func TestHealthAndReflection(t *testing.T) {
	server := servertest.Start(t, service.Config{})
	const name = "kernelframe.v1.FrameService"
	health, err := grpc_health_v1.NewHealthClient(server.Conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: name})
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("health: %v, %v", health, err)
	}
	reflection, err := grpc_reflection_v1.NewServerReflectionClient(server.Conn).ServerReflectionInfo(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_ = reflection.Send(&grpc_reflection_v1.ServerReflectionRequest{
		MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: name},
	})
	if files, err := reflection.Recv(); len(files.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
		t.Errorf("reflection: %v, %v", files, err)
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		if code, _ := server.Get(path); code != http.StatusOK {
			t.Errorf("%s: %d", path, code)
		}
	}
}
