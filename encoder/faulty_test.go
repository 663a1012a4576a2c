package encoder_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestAFaultyDeltaBecomesACountedKeyframe(t *testing.T) {
	encoder.Sabotage(t, func(draft []byte) []byte {
		return bytes.ReplaceAll(draft, []byte("wakes_left 11"), []byte("wakes_left 99"))
	})
	var log bytes.Buffer
	server := servertest.Start(t, service.Config{Log: slog.New(slog.NewTextHandler(&log, nil))})
	stream, wakes := server.Open(t), servertest.Example(t, "pat.requests")
	stream.Frame(wakes[0])

	tripped := stream.Frame(wakes[1])
	if tripped.GetReason() != pb.KeyframeReason_KEYFRAME_REASON_GUARD_TRIPPED || tripped.GetText() != server.Open(t).Frame(wakes[1]).GetText() {
		t.Errorf("got %v, want the right keyframe for a tripped guard", tripped)
	}
	if trips := server.Metric(`kernelframe_guard_trips_total{guard="composed"}`); trips != 1 {
		t.Errorf("%v trips were counted", trips)
	}
	if logged := log.String(); !strings.Contains(logged, "guard composed") || strings.Contains(logged, "wakes_left") {
		t.Errorf("the log should name the guard and no state: %s", logged)
	}
	if next := stream.Frame(wakes[1]); next.GetKind() != pb.FrameKind_FRAME_KIND_DELTA {
		t.Errorf("deltas do not resume: %v", next)
	}
}

func TestAFaultyKeyframeEndsTheStream(t *testing.T) {
	for name, corrupt := range map[string]func([]byte) []byte{
		"wrong text": func(draft []byte) []byte { return bytes.ReplaceAll(draft, []byte("secret"), []byte("other")) },
		"a panic":    func(draft []byte) []byte { panic(string(draft)) },
	} {
		t.Run(name, func(t *testing.T) {
			encoder.Sabotage(t, corrupt)
			var log bytes.Buffer
			server := servertest.Start(t, service.Config{Log: slog.New(slog.NewTextHandler(&log, nil))})
			response, err := server.Open(t).Try(servertest.JSON(`{"a":"secret"}`))
			if response != nil || status.Code(err) != codes.Internal || strings.Contains(err.Error(), ".go") {
				t.Errorf("got %v and %v, want INTERNAL with no text and no stack", response, err)
			}
			if server.Stop(); strings.Contains(log.String(), "secret") {
				t.Errorf("state reached the log: %s", &log)
			}
		})
	}
}
