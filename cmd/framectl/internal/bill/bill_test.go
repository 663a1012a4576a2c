package bill_test

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/servertest"
	"github.com/kernelframe/kernelframe/service"
)

type wakes struct {
	replay.Source
	rest []*pb.FrameStreamRequest
}

func (w *wakes) NextRequest() (*pb.FrameStreamRequest, error) {
	if len(w.rest) == 0 {
		return nil, io.EOF
	}
	next := w.rest[0]
	w.rest = w.rest[1:]
	return next, nil
}

// run returns the bill, and each frame's tokens as sent and in full.
func run(t *testing.T, terms bill.Terms, requests []*pb.FrameStreamRequest) (costs *bill.Bill, counts []uint32) {
	t.Helper()
	costs = bill.New(terms)
	client := pb.NewFrameServiceClient(servertest.Start(t, service.Config{}).Conn)
	if err := replay.Run(t.Context(), client, terms.Compacting(&wakes{rest: requests}), nil, costs.Add, func(r *pb.FrameStreamResponse) error {
		counts = append(counts, r.GetTokens().GetText(), r.GetTokens().GetKernelFull())
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return costs, counts
}

func threeWakes() []*pb.FrameStreamRequest {
	const still = `"note":"one two three four five six seven eight nine ten"`
	return []*pb.FrameStreamRequest{
		servertest.JSON(`{"a":1,"b":1,` + still + `}`),
		servertest.JSON(`{"a":2,"b":1,` + still + `}`),
		servertest.JSON(`{"a":3,"b":2000,` + still + `}`),
	}
}

func TestThreeWakesByHand(t *testing.T) {
	// The frames cost 31, 13 and 17 tokens as sent, and 31, 31 and 32 in full.
	usual := []uint32{31, 31, 13, 31, 17, 32}
	for name, c := range map[string]struct {
		terms  bill.Terms
		counts []uint32
		want   [5]float64 // stateless-redraw, conversation, conversation-cached, full-appended, full-discarded
	}{
		"everything is long enough to cache": {
			bill.Terms{CacheRead: 0.1, CacheWrite: 1.25, CacheMin: 100, PromptTokens: 100, TurnTokens: 10}, usual,
			[5]float64{
				131 + 131 + 132,
				131 + (131 + 10 + 13) + (154 + 10 + 17),
				1.25*131 + (0.1*131 + 1.25*23) + (0.1*154 + 1.25*27),
				1.25*131 + (0.1*131 + 1.25*41) + (0.1*172 + 1.25*42),
				(1.25*100 + 31) + (0.1*100 + 1.25*10 + 31) + (0.1*110 + 1.25*10 + 32),
			},
		},
		"the first prompt is too short to cache": {
			bill.Terms{CacheRead: 0.5, CacheWrite: 2, CacheMin: 160, PromptTokens: 100, TurnTokens: 10}, usual,
			[5]float64{
				131 + 131 + 132,
				131 + 154 + 181,
				131 + 154 + 2*181,
				131 + 2*172 + (0.5*172 + 2*42),
				131 + 141 + 152,
			},
		},
		"the history is compacted after wake 2": {
			bill.Terms{CacheRead: 0.1, CacheWrite: 1.25, CacheMin: 100, PromptTokens: 100, TurnTokens: 10, CompactEvery: 2},
			[]uint32{31, 31, 13, 31, 32, 32},
			[5]float64{
				131 + 131 + 132,
				131 + 154 + 132,
				1.25*131 + (0.1*131 + 1.25*23) + (0.1*100 + 1.25*32),
				1.25*131 + (0.1*131 + 1.25*41) + (0.1*100 + 1.25*32),
				(1.25*100 + 31) + (0.1*100 + 1.25*10 + 31) + (0.1*100 + 32),
			},
		},
		"what survives compaction is too short to be cached": {
			bill.Terms{CacheRead: 0.1, CacheWrite: 1.25, CacheMin: 120, PromptTokens: 100, CompactEvery: 2},
			[]uint32{31, 31, 13, 31, 32, 32},
			[5]float64{
				131 + 131 + 132,
				131 + 144 + 132,
				1.25*131 + (0.1*131 + 1.25*13) + 1.25*132,
				1.25*131 + (0.1*131 + 1.25*31) + 1.25*132,
				131 + 131 + 132,
			},
		},
	} {
		costs, counts := run(t, c.terms, threeWakes())
		if !slices.Equal(counts, c.counts) {
			t.Fatalf("%s: the frames cost %v", name, counts)
		}
		for i, policy := range costs.Policies {
			if math.Abs(policy.Total()-c.want[i]) > 1e-9 {
				t.Errorf("%s: %s is billed %v, want %v", name, policy.Name, policy.Total(), c.want[i])
			}
		}
	}
}

func TestEveryPolicyPaysForPanes(t *testing.T) {
	request := threeWakes()[0]
	request.Panes = []*pb.Pane{{Title: "news", Body: "Rates are unchanged."}}
	costs, counts := run(t, bill.Terms{CacheWrite: 1}, []*pb.FrameStreamRequest{request})
	for _, policy := range costs.Policies {
		if policy.Total() != float64(counts[0]) || counts[0] <= counts[1] {
			t.Errorf("%s is billed %v for a frame of %v", policy.Name, policy.Total(), counts)
		}
	}
	if got := costs.Verdict()[0]; strings.Count(got, "tied with") != 4 {
		t.Errorf("a tie is reported as %q", got)
	}
}

func TestTheCheapestIsNamedEvenWhenDeltasLose(t *testing.T) {
	costs, _ := run(t, bill.Terms{CacheRead: 0.1, CacheWrite: 1.25, CacheMin: 1024, PromptTokens: 2000}, servertest.Example(t, "day"))
	lead, deltas := costs.Cheapest(), costs.Policies[2]
	if lead.Name != "full-discarded" || costs.Leads[len(costs.Leads)-2].Policy != deltas {
		t.Fatalf("got %q", costs.Verdict())
	}
	for i := lead.From - 2; i < len(lead.Totals); i++ {
		if (lead.Totals[i] < deltas.Totals[i]) != (i+1 >= lead.From) {
			t.Errorf("wake %d does not fit %q", i+1, costs.Verdict())
		}
	}
}
