package bill_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/servertest"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/service"
)

// run returns the bill, and the frames of the options given.
func run(t *testing.T, terms bill.Terms, options *pb.Options, requests []*pb.FrameStreamRequest) (costs *bill.Bill, frames []*pb.FrameStreamResponse) {
	t.Helper()
	terms.Workers = max(terms.Workers, 1)
	costs = bill.New(terms)
	client := pb.NewFrameServiceClient(servertest.Start(t, service.Config{}).Conn)
	if err := costs.Run(t.Context(), client, new(replay.Wakes(requests)), options, func(frame *pb.FrameStreamResponse) error {
		frames = append(frames, frame)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return costs, frames
}

func shares(costs *bill.Bill) map[string]float64 {
	byName := map[string]float64{}
	for _, row := range costs.Rows {
		byName[row.Name] = row.Share()
	}
	return byName
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

var usual = bill.Terms{CacheRead: 0.1, CacheWrite: 1.25, CacheMin: 1024, PromptTokens: 2000}

func threeWakes() []*pb.FrameStreamRequest {
	const still = `"note":"one two three four five six seven eight nine ten"`
	return []*pb.FrameStreamRequest{
		servertest.JSON(`{"a":1,"b":1,` + still + `}`),
		servertest.JSON(`{"a":2,"b":1,` + still + `}`),
		servertest.JSON(`{"a":3,"b":2000,` + still + `}`),
	}
}

func TestThreeWakesByHand(t *testing.T) {
	// As JSON with its label, the wakes cost 31, 31 and 32 tokens. So do their keyframes, and the deltas cost 13 and 17.
	for name, c := range map[string]struct {
		terms bill.Terms
		want  [4]float64 // json-last, json-appended, stateless-redraw, conversation-cached
	}{
		"everything is long enough to cache": {
			bill.Terms{CacheRead: 0.1, CacheWrite: 1.25, CacheMin: 100, PromptTokens: 100, TurnTokens: 10},
			[4]float64{94, 1.25*94 + 0.1*(31+62), 94, 1.25*(31+13+17) + 0.1*(31+44)},
		},
		"only a prompt that stores the state grows long enough to cache": {
			bill.Terms{CacheRead: 0.5, CacheWrite: 2, CacheMin: 160, PromptTokens: 100, TurnTokens: 10},
			[4]float64{94, 131 + 2*172 + (0.5*172 + 2*42) - 330, 94, 131 + 154 + 2*181 - 330},
		},
		"the history is compacted after wake 2": {
			bill.Terms{CacheRead: 0.1, CacheWrite: 1.25, CacheMin: 100, PromptTokens: 100, TurnTokens: 10, CompactEvery: 2},
			[4]float64{94, 1.25*94 + 0.1*31, 94, 1.25*(31+13+32) + 0.1*31},
		},
		"what survives compaction is too short to be cached": {
			bill.Terms{CacheRead: 0.1, CacheWrite: 1.25, CacheMin: 120, PromptTokens: 100, CompactEvery: 2},
			[4]float64{94, 1.25*131 + (0.1*131 + 1.25*31) + 1.25*132 - 300, 94, 1.25*131 + (0.1*131 + 1.25*13) + 1.25*132 - 300},
		},
	} {
		c.terms.NoLegend = true
		costs, _ := run(t, c.terms, nil, threeWakes())
		for i, want := range c.want {
			if row := costs.Rows[i]; !near(row.Share(), want) {
				t.Errorf("%s: %s has a share of %v, want %v", name, row.Name, row.Share(), want)
			}
		}
	}
}

func TestTheLegendIsWrittenOnceAndReadAtEveryLaterWake(t *testing.T) {
	without := usual
	without.NoLegend = true
	bare, _ := run(t, without, nil, threeWakes())
	costs, frames := run(t, usual, nil, threeWakes())
	vocabulary, _ := tokens.CL100K()
	legend, _ := (&tokens.Counter{Vocabulary: vocabulary}).Count(t.Context(), []byte(frames[0].GetLegend()))
	got := shares(costs)
	extra := func(name string) float64 { return got[name] - shares(bare)[name] }
	if legend == 0 || !near(extra("conversation-cached"), float64(legend)*(1.25+0.1+0.1)) || extra("checkpointed") <= 0 || extra("json-last") != 0 {
		t.Errorf("a legend of %d tokens turns %v into %v", legend, shares(bare), got)
	}
	if advice := costs.Advice(); !slices.Equal(advice, []string{"Use JSON last: no policy is cheaper on this trace.",
		"If your provider lets no message vanish, use JSON appended: no policy is cheaper on this trace."}) {
		t.Errorf("the advice for three small wakes is %q", advice)
	}
}

func TestCheckpointedIsBilledForItsRealFramesAtTheGivenPrices(t *testing.T) {
	var keptAt []int
	for _, read := range []float64{0.02, 0.5} {
		terms := bill.Terms{CacheRead: read, CacheWrite: 1.25, NoLegend: true}
		costs, frames := run(t, terms, &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_CHECKPOINTED}, servertest.Example(t, "day"))
		want, kept := 0.0, 0
		for i, frame := range frames {
			price := 1.0
			if !frame.GetTransient() {
				price, kept = 1.25+read*float64(len(frames)-1-i), kept+1
			}
			want += price * float64(frame.GetTokens().GetText())
		}
		if got := shares(costs)["checkpointed"]; !near(got, want) {
			t.Errorf("with reads at %v the share is %v, want %v", read, got, want)
		}
		keptAt = append(keptAt, kept)
	}
	if keptAt[0] <= keptAt[1] {
		t.Errorf("cheap reads must keep more frames than dear ones: %v", keptAt)
	}
}

func TestWorkersCostNothingMoreWithResume(t *testing.T) {
	terms := usual
	terms.CompactEvery = 50
	one, _ := run(t, terms, nil, servertest.Example(t, "ops"))
	terms.Workers = 4
	four, frames := run(t, terms, nil, servertest.Example(t, "ops"))
	alone, got := shares(one)["conversation-cached"], shares(four)
	if !near(got["conversation-cached+resume"], alone) || got["conversation-cached"] < 3*alone || got["checkpointed+resume"] >= got["json-last"] {
		t.Errorf("one worker has a share of %v, and four have %v", alone, got)
	}
	if frames[3].GetSeq() != 1 || frames[4].GetSeq() != 2 {
		t.Errorf("the workers do not take turns: %v", frames[3:5])
	}
}

func TestJSONIsCountedMinifiedAndEveryRowPaysForPanes(t *testing.T) {
	terms := bill.Terms{CacheWrite: 1, NoLegend: true}
	bare, _ := run(t, terms, nil, []*pb.FrameStreamRequest{servertest.JSON(`{"a":["café",1.50]}`)})
	request := servertest.JSON("{\n  \"a\": [ \"caf\\u00e9\", 1.50 ]\n}")
	request.Panes = []*pb.Pane{{Title: "news", Body: "Rates are unchanged."}}
	costs, frames := run(t, terms, nil, []*pb.FrameStreamRequest{request})
	panes := float64(frames[0].GetTokens().GetText() - frames[0].GetTokens().GetKernelSent())
	for i, row := range costs.Rows {
		if panes == 0 || row.Share() != bare.Rows[i].Share()+panes {
			t.Errorf("%s has a share of %v with %v tokens of panes, and %v without", row.Name, row.Share(), panes, bare.Rows[i].Share())
		}
	}
}

func TestARowThatTakesTheObservedFramesCostsTheSame(t *testing.T) {
	client := pb.NewFrameServiceClient(servertest.Start(t, service.Config{}).Conn)
	for policy := range pb.CachePolicy_name {
		for _, resume := range []bool{false, true} {
			terms, options := usual, &pb.Options{Policy: pb.CachePolicy(policy), Resume: resume}
			terms.Workers, terms.CompactEvery = 2, 5
			apart, shared := bill.New(terms), bill.New(terms)
			shared.OnlyStates = true
			for _, costs := range []*bill.Bill{apart, shared} {
				if err := costs.Run(t.Context(), client, new(replay.Wakes(servertest.Example(t, "pat"))), options); err != nil {
					t.Fatal(err)
				}
			}
			if !maps.Equal(shares(apart), shares(shared)) {
				t.Errorf("%v: got %v, want %v", options, shares(shared), shares(apart))
			}
		}
	}
}
