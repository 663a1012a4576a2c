package service_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
	"github.com/kernelframe/kernelframe/traces/compose"
)

func parse(t *testing.T, text string) *pb.FrameStreamRequest {
	t.Helper()
	request := &pb.FrameStreamRequest{}
	if err := protojson.Unmarshal([]byte(text), request); err != nil {
		t.Fatal(err)
	}
	return request
}

type tokenTotals struct{ Sent, Full int }

func (t tokenTotals) saved() float64 { return 1 - float64(t.Sent)/float64(t.Full) }

func (t *tokenTotals) add(counts *pb.TokenCounts) {
	t.Sent, t.Full = t.Sent+int(counts.GetKernelSent()), t.Full+int(counts.GetKernelFull())
}

type totals struct {
	Deltas        int
	All, InDeltas tokenTotals
}

func (t *totals) add(frame *pb.FrameStreamResponse) {
	if t.All.add(frame.GetTokens()); frame.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		t.Deltas++
		t.InDeltas.add(frame.GetTokens())
	}
}

// run sends wakes on a new stream, and checks each frame as framectl verify would.
func run(t *testing.T, server *servertest.Server, wakes []*pb.FrameStreamRequest, options *pb.Options) (frames []*pb.FrameStreamResponse, summary totals) {
	t.Helper()
	stream := server.Open(t)
	var composer compose.Composer
	for i, wake := range wakes {
		wake = proto.CloneOf(wake)
		wake.Options = options
		frame := stream.Frame(wake)
		if err := composer.Add(frame); err != nil {
			t.Fatalf("wake %d: %v", i+1, err)
		}
		if err := compose.SameState(composer.Kernel(), wake); err != nil {
			t.Fatalf("wake %d: %v", i+1, err)
		}
		if frame.GetReason() == pb.KeyframeReason_KEYFRAME_REASON_GUARD_TRIPPED || frame.GetSeq() != uint64(i+1) || (frame.GetLegend() != "") != (i == 0) {
			t.Fatalf("wake %d: %v", i+1, frame)
		}
		frames = append(frames, frame)
		summary.add(frame)
	}
	return frames, summary
}

func TestStandPatWakesAreDeltasByDefault(t *testing.T) {
	frames, summary := run(t, servertest.Start(t, service.Config{}), servertest.Example(t, "pat.requests"), nil)
	for i, frame := range frames[1:] {
		if orderAppears := i == 1; orderAppears {
			if frame.GetReason() != pb.KeyframeReason_KEYFRAME_REASON_STRUCTURAL_CHANGE || frame.GetDetail() != "resting" {
				t.Errorf("the new order gives %v", frame)
			}
		} else if frame.GetKind() != pb.FrameKind_FRAME_KIND_DELTA || !strings.HasPrefix(frame.GetText(), notation.DeltaLead+"  ") ||
			strings.Contains(frame.GetText(), notation.KeyframeLead) {
			t.Errorf("wake %d is not a fields delta: %v", frame.GetSeq(), frame)
		}
	}
	if deltas, all := summary.InDeltas.saved(), summary.All.saved(); deltas < 0.8 || all < 0.6 {
		t.Errorf("deltas save %.3f and the run %.3f, want at least 0.8 and 0.6", deltas, all)
	}
}

func TestEveryPolicyAndInputGivesTheSameDigests(t *testing.T) {
	server, typed := servertest.Start(t, service.Config{}), servertest.Example(t, "day.requests")[:60]
	keyframes, summary := run(t, server, typed, &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW})
	if summary.Deltas > 0 {
		t.Errorf("%d deltas under stateless-redraw", summary.Deltas)
	}
	sections := []string{"wake", "data-health", "positions", "resting", "budget", "owner", "engine-log", "claims"}
	for _, options := range []*pb.Options{
		{Policy: pb.CachePolicy_CACHE_POLICY_CONVERSATION},
		{Policy: pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED, Encoding: pb.Encoding_ENCODING_COMPACT},
	} {
		frames, summary := run(t, server, typed, options)
		for i, frame := range frames {
			if frame.GetDigest() != keyframes[i].GetDigest() || summary.Deltas < len(frames)/2 {
				t.Fatalf("%v: wake %d has another digest, or %d deltas are too few", options, i+1, summary.Deltas)
			}
		}
	}
	if asJSON, _ := run(t, server, servertest.Example(t, "day")[:1], &pb.Options{Sections: sections}); strings.NewReplacer("{}", "none", "[]", "none").Replace(asJSON[0].GetText()) != keyframes[0].GetText() {
		t.Errorf("as JSON:\n%s\ntyped:\n%s", asJSON[0].GetText(), keyframes[0].GetText())
	}
}

func TestExampleTracesBeatTheirBestAlternative(t *testing.T) {
	server := servertest.Start(t, service.Config{})
	// The fewest cl100k tokens among full JSON, TOON, JSON Patch, jsondiffpatch and merge patch. For coding and
	// page the bound is near a diff by line numbers, and for elements it is format 1.
	for name, best := range map[string]int{
		"pat": 548, "day": 21_325, "book": 50_765, "fund": 102_617, "ops": 76_788,
		"coding": 15_500, "page": 9_000, "elements": 19_558, "cluster": 42_965,
	} {
		if _, summary := run(t, server, servertest.Example(t, name), nil); summary.All.Sent >= best {
			t.Errorf("%s: %d tokens, against %d", name, summary.All.Sent, best)
		}
	}
}

func TestKeyframeReasons(t *testing.T) {
	type wake struct{ state, rest, want string }
	const fields = `,"options":{"encoding":"ENCODING_FIELDS"}`
	for name, wakes := range map[string][]wake{
		"holds": {
			{`"a":1`, `,"holds":""`, "open"}, {`"a":2`, `,"holds":"LAST"`, "delta"}, {`"a":2`, `,"holds":""`, "not_held"},
			{`"a":3`, `,"holds":"other"`, "not_held"}, {`"a":4`, "", "delta"},
		},
		"refresh": {
			{`"a":1`, `,"options":{"refreshAfter":2}`, "open"}, {`"a":1`, "", "delta"}, {`"a":2`, "", "delta"},
			{`"a":2`, "", "refresh"}, {`"a":2`, "", "delta"},
		},
		"options": {
			{`"a":1`, "", "open"}, {`"a":1`, `,"options":{"refreshAfter":30,"tokenizer":"TOKENIZER_CL100K"}`, "delta"},
			{`"a":1`, fields + `,"holds":""`, "options_changed"}, {`"a":1`, fields, "delta"}, {`"a":1`, `,"options":{}`, "options_changed"},
			{`"a":1`, `,"options":{"policy":"CACHE_POLICY_STATELESS_REDRAW"}`, "stateless_redraw"}, {`"a":1`, "", "stateless_redraw"},
		},
		"shape": {
			{`"a":{"x":1}`, fields, "open"}, {`"a":{"x":1,"y":[]}`, "", "structural_change a.y"}, {`"a":{"x":1,"y":[1]}`, "", "structural_change a.y"},
			{`"a":{"x":"UNKNOWN","y":[1,2]}`, "", "delta"}, {`"a":[{"id":1},{"id":2}]`, "", "structural_change a"},
			{`"a":[{"id":2},{"id":1}]`, "", "structural_change a.2"}, {`"a":[{"id":2}]`, "", "structural_change a.1"}, {`"b":1`, "", "structural_change a"},
		},
		"wire-unsafe": {
			{`"a":"x\ny","b":1`, fields, "open"}, {`"a":"x\ny","b":"q\"\\n"`, "", "delta"}, {`"a":"x\u2028y","b":1`, "", "wire_unsafe a"},
			{`"a":"x\ty","b":1,"c":1`, "", "structural_change c"},
		},
		"compact carries line breaks": {{`"a":"x"`, "", "open"}, {`"a":"x\ny"`, "", "delta"}},
		"not smaller":                 {{`"` + strings.Repeat("k", 200) + `":1`, "", "open"}, {`"a":1`, "", "not_smaller"}},
	} {
		t.Run(name, func(t *testing.T) {
			stream, last := servertest.Start(t, service.Config{}).Open(t), ""
			for i, w := range wakes {
				request := parse(t, `{"stateJson":""`+strings.Replace(w.rest, "LAST", last, 1)+`}`)
				request.State = servertest.JSON(`{"still":"a value that never moves",` + w.state + `}`).GetState()
				frame := stream.Frame(request)
				got := strings.TrimSpace(kernelframe.Reason(frame.GetReason()).String() + " " + frame.GetDetail())
				if !guards.IsKeyframe(frame.GetText()) && frame.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
					got = strings.Replace(got, "none", "delta", 1)
				}
				if last = frame.GetDigest(); got != w.want {
					t.Errorf("wake %d: got %s, want %s", i+1, got, w.want)
				}
			}
		})
	}
}

func TestRefreshIsThirtyDeltasUnlessTurnedOff(t *testing.T) {
	server, wakes := servertest.Start(t, service.Config{}), servertest.Example(t, "day")[:40]
	if frames, summary := run(t, server, wakes, nil); frames[31].GetReason() != pb.KeyframeReason_KEYFRAME_REASON_REFRESH || summary.Deltas != 38 {
		t.Errorf("wake 32 is %v, among %d deltas", frames[31].GetReason(), summary.Deltas)
	}
	if _, summary := run(t, server, wakes, &pb.Options{RefreshAfter: proto.Uint32(0)}); summary.Deltas != 39 {
		t.Errorf("%d deltas with refresh off", summary.Deltas)
	}
}

func TestOnlyAMoveToUnknownIsMarked(t *testing.T) {
	stream := servertest.Start(t, service.Config{}).Open(t)
	stream.Frame(parse(t, `{"kernel":{"wake":{"deadline":"16:00"},"budget":{"rUsd":1}}}`))
	degraded := parse(t, `{"kernel":{"wake":{},"budget":{}}}`)
	degraded.GetKernel().Budget.RUsd = proto.Float64(math.NaN())
	for _, want := range []string{"  wake.deadline UNKNOWN\n  budget.r_usd UNKNOWN\n", ""} {
		if got := stream.Frame(degraded).GetText(); got != notation.DeltaLead+want {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestPanesAreQuotedAndSentWhole(t *testing.T) {
	request := servertest.JSON(`{"risk":{"left":0.5,"max":2},"feed":"UNKNOWN","orders":[{"id":"BRK.B","px":3}]}`)
	request.Panes = []*pb.Pane{
		{Title: "Market news", Body: "up\r\n\n" + notation.DeltaLead + "a\u2028b\x1b[0m\n", Restates: []string{"risk", "feed.SPX.status"}},
		{Title: "orders", Restates: []string{`orders."BRK.B".px`, `orders."BRK.B".id`, "orders.o7.px"}},
	}
	const want = "\nPANE \"Market news\"\n> up\n> \n> KERNEL DELTA (unlisted fields unchanged)\n> a\n> b\\u001b[0m\n" +
		"  risk.left 0.5\n  risk.max 2\n  feed.SPX.status UNKNOWN\n" +
		"\nPANE orders\n  orders.\"BRK.B\".px 3\n  orders.\"BRK.B\".id BRK.B\n  orders.o7.px absent\n"
	for tokenizer, name := range map[pb.Tokenizer]string{pb.Tokenizer_TOKENIZER_CL100K: "cl100k_base", pb.Tokenizer_TOKENIZER_O200K: "o200k_base"} {
		frames, _ := run(t, servertest.Start(t, service.Config{}), []*pb.FrameStreamRequest{request, request}, &pb.Options{Tokenizer: tokenizer})
		if frames[1].GetText() != notation.DeltaLead+want || !strings.HasSuffix(frames[0].GetText(), want) {
			t.Errorf("got\n%s", frames[1].GetText())
		}
		tiktoken.SetBpeLoader(loader.NewOfflineLoader())
		encoding, err := tiktoken.GetEncoding(name)
		if err != nil {
			t.Fatal(err)
		}
		count := func(text string) uint32 { return uint32(len(encoding.EncodeOrdinary(text))) }
		counts := &pb.TokenCounts{KernelSent: count(notation.DeltaLead), KernelFull: count(guards.Block(frames[0].GetText())), Text: count(frames[1].GetText())}
		if !proto.Equal(frames[1].GetTokens(), counts) {
			t.Errorf("%s: got %v, want %v", name, frames[1].GetTokens(), counts)
		}
	}
}

func TestAFrameLandsAtVantagePlusMeasuredPlusBuffer(t *testing.T) {
	stream := servertest.Start(t, service.Config{}).Open(t)
	frame := stream.Frame(parse(t, `{"stateJson":"{}","clock":{"vantage":"2026-03-03T09:30:00.900Z","measured":"1.700s","buffer":"0.500s"}}`))
	if got := frame.GetLandsAt().AsTime().Format(time.RFC3339Nano); got != "2026-03-03T09:30:03.1Z" {
		t.Errorf("lands at %s", got)
	}
	if frame := stream.Frame(servertest.JSON(`{}`)); frame.GetLandsAt() != nil {
		t.Errorf("with no clock it lands at %v", frame.GetLandsAt())
	}
}
