package service_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

type promptRequest = pb.PromptStreamRequest

// promptStream is a PromptStream, in lock step.
type promptStream struct {
	pb.FrameService_PromptStreamClient
	t *testing.T
}

func openPrompts(t *testing.T, server *servertest.Server) promptStream {
	stream, err := pb.NewFrameServiceClient(server.Conn).PromptStream(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return promptStream{stream, t}
}

func (s promptStream) try(request *promptRequest) (*pb.PromptStreamResponse, error) {
	_ = s.Send(request) // Recv reports whatever went wrong
	return s.Recv()
}

func (s promptStream) ask(request *promptRequest) *pb.PromptStreamResponse {
	s.t.Helper()
	response, err := s.try(request)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

// turnOf has a state whose keyframe is far longer than a request that only names it.
func turnOf(left int) *pb.FrameStreamRequest {
	return servertest.JSON(fmt.Sprintf(`{"left":%d,"secret":%q}`, left, strings.Repeat("a secret note ", 1000)))
}

func said(role, text string) string {
	message, _ := json.Marshal(map[string]string{"role": role, "content": text})
	return string(message)
}

func prepare(left int, messages ...string) *promptRequest {
	return &promptRequest{Turn: turnOf(left), Provider: "anthropic", RequestJson: `{"model":"claude-opus-5-5"}`, Messages: messages}
}

const (
	usage    = `{"model":"claude-opus-5-5","usage":{"input_tokens":100,"cache_creation_input_tokens":3200}}`
	openCall = `{"role":"assistant","content":[{"type":"tool_use","id":"secret"}]}`
	paused   = `{"role":"assistant","content":[{"type":"server_tool_use","id":"s"}]}`
)

func TestEachActionOfAPromptStream(t *testing.T) {
	server := servertest.Start(t, service.Config{})
	stream := openPrompts(t, server)
	first := stream.ask(prepare(1, said("user", "hi")))
	keep := first.GetKeep()[0]
	if keep.GetOperation() != pb.Operation_OPERATION_INSERT || keep.GetPurpose() != pb.Purpose_PURPOSE_FRAME || !slices.Equal(keep.GetPath(), []string{"0"}) ||
		first.GetSend()[0].GetPurpose() != pb.Purpose_PURPOSE_LEGEND || first.GetLegend() != kernelframe.Legend || !slices.Equal(first.GetHolding(), []uint32{0}) {
		t.Fatalf("prepare gave %v", first)
	}
	history := []string{keep.GetValueJson(), said("user", "hi"), said("assistant", "ok")}
	check := func(unchanged uint32, digest string, messages ...string) pb.Miss {
		return stream.ask(&promptRequest{Action: pb.Action_ACTION_CHECK, Digest: digest, Unchanged: unchanged, Messages: messages}).GetMiss()
	}
	digest := first.GetFrame().GetDigest()
	got := []pb.Miss{check(0, digest, history...), check(3, digest), check(3, "other"), check(0, digest, history[1:]...)}
	if want := []pb.Miss{0, 0, pb.Miss_MISS_FRAME_MISSING, pb.Miss_MISS_NO_KEYFRAME}; !slices.Equal(got, want) {
		t.Errorf("the checks gave %v, want %v", got, want)
	}
	frame := stream.ask(&promptRequest{Action: pb.Action_ACTION_FRAME, Turn: turnOf(2), Messages: history, Memory: first.GetMemory()})
	if frame.GetFrame().GetKind() != pb.FrameKind_FRAME_KIND_DELTA || frame.GetKeep() != nil || frame.GetLegend() != "" {
		t.Errorf("frame gave %v", frame)
	}
	appended := stream.ask(&promptRequest{Action: pb.Action_ACTION_APPEND, Turn: turnOf(3), Unchanged: 3, Messages: []string{said("user", frame.GetFrame().GetText())}})
	if appended.GetFrame().GetKind() != pb.FrameKind_FRAME_KIND_DELTA || appended.GetKeep()[0].GetPath()[0] != "4" || appended.GetSend() != nil {
		t.Errorf("append gave %v", appended)
	}
	savings := stream.ask(&promptRequest{Action: pb.Action_ACTION_READ, Observations: []*pb.Observation{{Memory: first.GetMemory(), ResponseJson: usage}}}).GetSavings()
	const billed = `kernelframe_caller_billed_tokens_total{caller="anonymous",form="billed",model="claude-opus-5.5"}`
	if savings.GetTurns() != 1 || savings.GetBilled() != 100+1.25*3200 || savings.GetBaseline() <= 0 || server.Metric(billed) != savings.GetBilled() {
		t.Errorf("the savings are %v, and %v are counted", savings, server.Metric(billed))
	}
}

func TestALongListIsReadInPartsAndResumed(t *testing.T) {
	server := servertest.Start(t, service.Config{})
	stream, long := openPrompts(t, server), said("assistant", strings.Repeat("word ", 450_000))
	keyframe := openPrompts(t, server).ask(prepare(1)).GetKeep()[0].GetValueJson()
	stream.ask(&promptRequest{Action: pb.Action_ACTION_READ, Messages: []string{keyframe, long}})
	stream.ask(&promptRequest{Action: pb.Action_ACTION_READ, Unchanged: 2, Messages: []string{said("user", "more"), long}})
	request := prepare(2, said("user", "and now?"))
	request.Unchanged = 4
	if got := stream.ask(request); got.GetFrame().GetKind() != pb.FrameKind_FRAME_KIND_DELTA || !slices.Equal(got.GetHolding(), []uint32{0, 4}) {
		t.Errorf("got %v in %v", got.GetFrame(), got.GetHolding())
	}
	_ = server.Conn.Close()
	server.Await("kernelframe_memory_held_bytes", 0)
}

func TestApplyReturnsWholeRequests(t *testing.T) {
	stream, kept := openPrompts(t, servertest.Start(t, service.Config{})), "["+said("user", "hi")+"]"
	for left, lead := range []string{"KERNEL (complete", "KERNEL DELTA"} {
		request := prepare(left, "ignored")
		request.Apply, request.RequestJson = true, `{"model":"claude-opus-5-5","messages":`+kept+`}`
		got := stream.ask(request)
		sent := got.GetSendJson()
		if !json.Valid([]byte(sent)) || !strings.Contains(sent, lead) || strings.Count(sent, "cache_control") != 2 || got.GetSend() != nil {
			t.Errorf("turn %d gave %v", left, got)
		}
		if kept = got.GetKeepJson(); !strings.Contains(kept, lead) || strings.Contains(kept, "cache_control") {
			t.Errorf("turn %d keeps %s", left, kept)
		}
	}
}

func TestARefusalLeavesThePromptStreamAlive(t *testing.T) {
	stream := openPrompts(t, servertest.Start(t, service.Config{}))
	for want, request := range map[string]*promptRequest{
		`: messages[1]: tool call "secret" has no result`:     prepare(1, said("user", "hi"), openCall),
		"server_tool: there is no safe place for the frame: ": prepare(1, said("user", "hi"), paused),
		`: unknown provider "claude"`:                         {Turn: turnOf(1), Provider: "claude", RequestJson: "{}"},
		": no provider is given":                              {Turn: turnOf(1), RequestJson: "{}"},
		": the request must be a JSON object":                 {Turn: turnOf(1), Provider: "gemini"},
		`: the request has no "contents"`:                     {Turn: turnOf(1), Provider: "gemini", RequestJson: "{}", Apply: true},
	} {
		got := stream.ask(request)
		if refusal := got.GetRefusal(); !strings.HasPrefix(refusal.GetReason()+": "+refusal.GetMessage(), want) || got.GetFrame() != nil {
			t.Errorf("got %v, want %q", got, want)
		}
		if next := stream.ask(prepare(1, said("user", "hi"))); next.GetFrame().GetKind() != pb.FrameKind_FRAME_KIND_KEYFRAME {
			t.Errorf("after %q got %v", want, next)
		}
	}
}

func TestABadPromptRequestNamesItsPlaceAndNothingIsLogged(t *testing.T) {
	var log servertest.Log
	server := servertest.Start(t, service.Config{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	with := func(change func(*promptRequest)) *promptRequest {
		request := prepare(1, said("user", "secret"))
		change(request)
		return request
	}
	for want, request := range map[string]*promptRequest{
		"messages[1]: is not valid JSON, at byte 10":      prepare(1, `"a"`, `{"secret":}`),
		"messages[0]: is not valid JSON":                  prepare(1, strings.Repeat("[", 20_000)),
		"request: is not valid JSON, at byte 10":          with(func(r *promptRequest) { r.RequestJson = `{"secret":}` }),
		"unchanged: is 2, but the last list had 0":        with(func(r *promptRequest) { r.Unchanged = 2 }),
		"memory: is not what a response gave":             with(func(r *promptRequest) { r.Memory = []byte("secret") }),
		"action: unknown value 9":                         with(func(r *promptRequest) { r.Action = 9 }),
		"options.policy: unknown":                         with(func(r *promptRequest) { r.Turn.Options = &pb.Options{Policy: 9} }),
		"state: the request has no state":                 with(func(r *promptRequest) { r.Turn = nil }),
		"state_json: secret: broken JSON":                 with(func(r *promptRequest) { r.Turn = servertest.JSON(`{"secret":}`) }),
		"messages: over the entries limit of 100000":      prepare(1, slices.Repeat([]string{"1"}, 100_001)...),
		"observations: over the entries limit":            with(func(r *promptRequest) { r.Observations = make([]*pb.Observation, 5000) }),
		"state_json: a[499999]: over the cells limit of ": with(func(r *promptRequest) { r.Turn = servertest.JSON(servertest.Wide(500_001)) }),
	} {
		code := codes.InvalidArgument
		if strings.Contains(want, " limit") {
			code = codes.ResourceExhausted
		}
		if _, err := openPrompts(t, server).try(request); status.Code(err) != code || !strings.HasPrefix(status.Convert(err).Message(), want) {
			t.Errorf("got %v, want %v: %s", err, code, want)
		}
	}
	stream := openPrompts(t, server)
	stream.ask(prepare(1, said("user", "secret"), openCall))
	memory := stream.ask(prepare(1, said("user", "secret"))).GetMemory()
	server.Drain(t.Context())
	if logged := log.String(); !strings.Contains(logged, "PromptStream") || strings.Contains(logged, "secret") || bytes.Contains(memory, []byte("secret")) {
		t.Errorf("the log should have the streams, and like the memory no state or message:\n%s\n%s", logged, memory)
	}
}

func TestAForgedMemoryOrObservationDoesNoHarm(t *testing.T) {
	server := servertest.Start(t, service.Config{})
	stream, request := openPrompts(t, server), &promptRequest{Turn: servertest.JSON("{}"), Provider: "anthropic", RequestJson: `{"model":"claude-sonnet-4-6"}`}
	for range 3 {
		request.Messages = append(request.Messages, said("assistant", "ok"), said("user", "hi"))
		request.Memory, request.ResponseJson = stream.ask(request).GetMemory(), usage
	}
	honest := string(request.GetMemory())
	try := func(memory, response string) {
		t.Helper()
		request.Memory, request.ResponseJson = []byte(memory), response
		request.Observations = []*pb.Observation{{Memory: request.GetMemory(), ResponseJson: response}}
		got, err := stream.try(request)
		if err != nil {
			if stream = openPrompts(t, server); !strings.HasPrefix(status.Convert(err).Message(), "memory: ") || memory == honest {
				t.Fatalf("%s with %s: %v", memory, response, err)
			}
			return
		}
		request.Memory, request.ResponseJson, request.Observations = got.GetMemory(), "", nil
		if _, err := stream.try(request); err != nil {
			t.Fatalf("after %s with %s, the server's own memory gives %v", memory, response, err)
		}
	}
	for _, at := range regexp.MustCompile(`:[0-9][0-9.e-]*`).FindAllStringIndex(honest, -1) {
		for _, number := range []string{"0", "-2", "-9223372036854775808", "9223372036854775807", "1.7e308"} {
			try(honest[:at[0]+1]+number+honest[at[1]:], usage)
		}
	}
	for i := range 60 {
		try(strings.ReplaceAll(honest, "claude-sonnet-4.6", cmp.Or(map[int]string{0: `a\"\n}`, 1: strings.Repeat("a", 3000)}[i], fmt.Sprint("m", i))), usage)
	}
	for _, response := range []string{
		"{", "null", "[1]", `{"usage":{"input_tokens":-5,"cache_read_input_tokens":1e308}}`, `{"usage":{"prompt_tokens":"many"}}`,
		`{"id":"a` + strings.Repeat("é", 5000) + `","model":"a` + strings.Repeat("é", 5000) + `"}`, `{"id":"` + strings.Repeat(`\u0001`, 5000) + `"}`,
	} {
		try(honest, response)
	}
	_, page := server.Get("/metrics")
	series := regexp.MustCompile(`(?m)^kernelframe_caller_billed_tokens_total.*$`).FindAllString(page, -1)
	if sound := regexp.MustCompile(`model="[a-z0-9.()-]{1,24}"} [0-9]`); len(series) > 2*33 || slices.ContainsFunc(series, func(s string) bool { return !sound.MatchString(s) }) {
		t.Errorf("the series are %q", series)
	}
}

func TestOptionsAreChargedBeforeAnyFrameUsesThem(t *testing.T) {
	server := servertest.Start(t, service.Config{})
	options := &pb.Options{Omit: []string{strings.Repeat("a", 1<<20)}}
	openPrompts(t, server).ask(&promptRequest{Action: pb.Action_ACTION_READ, Turn: &pb.FrameStreamRequest{Options: options}})
	if held := server.Metric(memoryHeld); held < 1<<20 {
		t.Errorf("the options are not among the %v bytes held", held)
	}
}

func TestFrameStreamRefusesThePolicyAuto(t *testing.T) {
	request := servertest.JSON("{}")
	request.Options = &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_AUTO}
	_, err := servertest.Start(t, service.Config{}).Open(t).Try(request)
	if status.Code(err) != codes.InvalidArgument || !strings.HasPrefix(status.Convert(err).Message(), "options.policy: ") {
		t.Errorf("got %v", err)
	}
}
