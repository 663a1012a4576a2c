package service_test

import (
	"log/slog"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestBadInputEndsOnlyItsOwnStream(t *testing.T) {
	var log servertest.Log
	server := servertest.Start(t, service.Config{Log: slog.New(slog.NewTextHandler(&log, nil))})
	bystander, wakes := server.Open(t), servertest.Example(t, "day")
	bystander.Frame(wakes[0])

	fromTheFuture := parse(t, `{"kernel":{"budget":{}}}`)
	fromTheFuture.GetKernel().GetBudget().ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 9, protowire.VarintType), 1))
	requests := map[string]*pb.FrameStreamRequest{"kernel: budget: has a field that this server does not know": fromTheFuture}
	for want, request := range map[string]string{
		"state: the request has no state":                   `{}`,
		"state_json: secret: broken JSON at byte 10":        `{"stateJson":"{\"secret\":}"}`,
		"state_json: a.secret: duplicate key":               `{"stateJson":"{\"a\":{\"secret\":1,\"secret\":2}}"}`,
		"state_json: l[1].k: duplicate row id secret":       `{"stateJson":"{\"l\":[{\"k\":\"secret\"},{\"k\":\"secret\"}]}","options":{"keys":{"l":"k"}}}`,
		"state_json: secret: undeclared section":            `{"stateJson":"{\"secret\":1}","options":{"sections":["a"]}}`,
		"kernel: positions.secret: duplicate key or row id": `{"kernel":{"positions":{"rows":[{"id":"secret"},{"id":"secret"}]}}}`,
		"kernel: claims.rows[1]: the row has no id":         `{"kernel":{"claims":{"rows":[{"id":"a"},{}]}}}`,
		"kernel: resting.o.px: set both as a field and in":  `{"kernel":{"resting":{"rows":[{"id":"o","px":1,"extra":{"px":2}}]}}}`,
		"kernel: resting.o.id: set both as a field and in":  `{"kernel":{"resting":{"rows":[{"id":"o","extra":{"id":2}}]}}}`,
		`panes[0].restates[1]: "a..b": malformed anchor`:    `{"kernel":{},"panes":[{"restates":["a","a..b"]}]}`,
		`panes[1].restates[0]: "\"a\".b": repeated anchor`:  `{"kernel":{},"panes":[{"restates":["a.b"]},{"restates":["\"a\".b"]}]}`,
		`options.keys["a b"]: malformed anchor`:             `{"kernel":{},"options":{"keys":{"a b":"id"}}}`,
		"options.sections[1]: a is declared twice":          `{"kernel":{},"options":{"sections":["a","a"]}}`,
		"options.policy: unknown enum value 9":              `{"kernel":{},"options":{"policy":9}}`,
		"options.encoding: unknown enum value 9":            `{"kernel":{},"options":{"encoding":9}}`,
		"options.tokenizer: unknown enum value -1":          `{"kernel":{},"options":{"tokenizer":-1}}`,
		"clock.buffer: negative duration":                   `{"kernel":{},"clock":{"vantage":"2026-01-01T00:00:00Z","buffer":"-0.001s"}}`,
		"clock.vantage: a valid time is needed":             `{"kernel":{},"clock":{"measured":"1s"}}`,
		"clock: the frame would land after the year 9999":   `{"kernel":{},"clock":{"vantage":"2026-01-01T00:00:00Z","buffer":"315576000000s"}}`,
	} {
		requests[want] = parse(t, request)
	}
	for want, request := range requests {
		_, err := server.Open(t).Try(request)
		refusal := status.Convert(err)
		if refusal.Code() != codes.InvalidArgument || !strings.HasPrefix(refusal.Message(), want) {
			t.Fatalf("got %v, want INVALID_ARGUMENT: %s", err, want)
		}
		if info := refusal.Details()[0].(*errdetails.ErrorInfo); info.GetReason() != "INVALID_REQUEST" || info.GetMetadata()["retry"] != "never" {
			t.Errorf("%s: %v", want, info)
		}
		if frame := bystander.Frame(wakes[1]); frame.GetKind() != pb.FrameKind_FRAME_KIND_DELTA {
			t.Errorf("after %q another stream got %v", want, frame)
		}
	}
	if counted := server.Metric(`kernelframe_rejections_total{cause="invalid_request"}`); int(counted) != len(requests) {
		t.Errorf("%v of %d refusals were counted", counted, len(requests))
	}
	if logged := log.String(); !strings.Contains(logged, "InvalidArgument") || strings.Contains(logged, "secret") {
		t.Errorf("the log should have the refusals and no state:\n%s", logged)
	}
}
