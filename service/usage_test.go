package service_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestUsageByCaller(t *testing.T) {
	wakes := servertest.Example(t, "day")
	for name, test := range map[string]struct {
		perStream int
		set       func(request *pb.FrameStreamRequest, sent []string)
		traits    [4]int // wasted, unproven, resumed, transient
	}{
		"on its word": {20, func(*pb.FrameStreamRequest, []string) {}, [4]int{0, 19, 0, 0}},
		"drops every frame": {20, func(r *pb.FrameStreamRequest, _ []string) {
			r.Holds, r.Miss = new(""), pb.Miss_MISS_NO_KEYFRAME
		}, [4]int{19, 0, 0, 0}},
		"a process for each request": {1, func(r *pb.FrameStreamRequest, sent []string) {
			r.Transcript = &pb.Transcript{Frames: sent}
		}, [4]int{19, 0, 0, 0}},
		"resumes": {1, func(r *pb.FrameStreamRequest, sent []string) {
			r.Transcript, r.Options = &pb.Transcript{Frames: sent}, &pb.Options{Resume: true}
		}, [4]int{0, 0, 19, 0}},
		"asks for single keyframes": {1, func(r *pb.FrameStreamRequest, _ []string) {
			r.Options = &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW}
		}, [4]int{0, 0, 0, 20}},
	} {
		t.Run(name, func(t *testing.T) {
			server := servertest.Start(t, service.Config{})
			var stream *servertest.Stream
			var sent []string
			for i, wake := range wakes[:20] {
				if i%test.perStream == 0 {
					stream = server.Open(t)
				}
				request := proto.CloneOf(wake)
				test.set(request, sent)
				sent = append(sent, stream.Frame(request).GetText())
			}
			for i, trait := range []string{"wasted", "unproven", "resumed", "transient"} {
				if got := server.Metric(`kernelframe_caller_frame_traits_total{caller="anonymous",trait="` + trait + `"}`); int(got) != test.traits[i] {
					t.Errorf("%v frames were %s, want %d", got, trait, test.traits[i])
				}
			}
		})
	}
}

func TestAStreamsTotalsAreLogged(t *testing.T) {
	var log bytes.Buffer
	server := servertest.Start(t, service.Config{Log: slog.New(slog.NewTextHandler(&log, nil))})
	stream := server.Open(t)
	for _, wake := range servertest.Example(t, "pat")[:3] {
		wake.Miss = 99 // from a later client
		stream.Frame(wake)
	}
	server.Drain(t.Context())
	if !strings.Contains(log.String(), "keyframes=1 deltas=2 wasted_keyframes=0 unproven_deltas=2") {
		t.Errorf("the log is %s", &log)
	}
}
