package service

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
)

func TestACallerThatLeavesIsNoFaultOfTheServer(t *testing.T) {
	var log bytes.Buffer
	service := newFrameService(Config{Log: slog.New(slog.NewTextHandler(&log, nil))}.withDefaults())
	gone, leave := context.WithCancel(t.Context())
	leave()
	keyframe, _ := json.Marshal(map[string]string{"role": "user", "content": notation.KeyframeLead + "a=1\n"})
	for _, action := range []pb.Action{pb.Action_ACTION_CHECK, pb.Action_ACTION_FRAME} {
		turn := &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: "{}"}}
		c := &prompts{stream: service.newStream("")}
		_, err := c.respond(gone, &pb.PromptStreamRequest{Action: action, Turn: turn, Messages: []string{string(keyframe)}})
		if err == nil || service.refuse("", err).Code() != codes.Canceled || log.Len() > 0 {
			t.Errorf("%v gave %v, and logged %q", action, err, &log)
		}
	}
}
