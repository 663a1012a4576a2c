package bill_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

var ordinary = bill.Terms{Model: "claude-sonnet-4-6", TurnGap: 10 * time.Second, PromptTokens: 2000, TurnTokens: 300, CompactEvery: 50, Workers: 1}

func run(t *testing.T, terms bill.Terms, options *pb.Options, requests []*pb.FrameStreamRequest) *bill.Bill {
	t.Helper()
	costs := bill.New(pb.NewFrameServiceClient(servertest.Start(t, service.Config{}).Conn), terms, false)
	defer costs.Close()
	for _, request := range requests {
		request.Options = options
		if _, err := costs.Add(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}
	return costs
}

func TestThreeTurnsByHand(t *testing.T) {
	// As minified JSON with its label, each state costs 31 tokens. So does its keyframe, and the deltas cost 13 and 9.
	const still = `"b":1,"note":"one two three four five six seven eight nine ten"}`
	terms := ordinary
	terms.Model, terms.CacheWrite, terms.NoLegend = "gpt-5.5", new(1.0), true
	costs := run(t, terms, &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED},
		[]*pb.FrameStreamRequest{servertest.JSON(`{"a":1,` + still), servertest.JSON(`{ "a": 2, ` + still), servertest.JSON(`{"a":2,` + still)})
	const noState = 2004 + (0.1*2004 + 304) + (0.1*2308 + 304)
	for row, want := range map[*bill.Row]float64{
		&costs.NoState:  noState,
		&costs.Last:     noState + 3*31,
		&costs.Appended: noState + 3*31 + 0.1*(31+62),
		&costs.InSystem: 2035 + (0.1*2000 + 31 + 308) + (0.1*2339 + 304),
		&costs.Named:    noState + 31 + 13 + 9 + 0.1*(31+44),
	} {
		if math.Abs(row.Total-want) > 1e-6 {
			t.Errorf("%s costs %v, want %v", row.Name, row.Total, want)
		}
	}
}

func TestTheVerdictSaysWhoPaysMore(t *testing.T) {
	costs := run(t, ordinary, nil, []*pb.FrameStreamRequest{servertest.JSON(`{"a":1}`)})
	// One turn writes the legend and a keyframe to the cache, and nothing reads them: 1.25 × 2,347 against about 2,510.
	want := []string{
		"With the policy auto, the input costs 17% more than with JSON at the end of each request.",
		"It costs 17% more than with JSON in the system prompt.",
		"If your agent does not resend its state today, it will pay 17% more than it does now.",
	}
	if got := costs.Verdict(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestJSONCannotVanishWhereThinkingBinds(t *testing.T) {
	terms := ordinary
	terms.Model = "claude-opus-5-5"
	costs := run(t, terms, nil, servertest.Example(t, "pat"))
	if costs.Baseline() != &costs.Appended || slices.Contains(costs.Rows(), &costs.Last) || !strings.Contains(costs.Describe()[0], "reads at 0.05") {
		t.Errorf("got %v, and %q", costs.Rows(), costs.Describe())
	}
}

func TestWorkersAndModelsWhoseRolesAlternateCostAboutTheSame(t *testing.T) {
	share := func(model string, workers int) float64 {
		terms := ordinary
		terms.Model, terms.Workers = model, workers
		costs := run(t, terms, nil, servertest.Example(t, "ops")[:60])
		return costs.Share(&costs.Auto)
	}
	alone := share("mistral-large-latest", 1)
	for _, other := range []float64{share("mistral-large-latest", 4), share("gemma-3-27b", 1)} {
		if math.Abs(other/alone-1) > 0.1 {
			t.Errorf("a share of %v became %v", alone, other)
		}
	}
}
