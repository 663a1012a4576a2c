package page

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/bill"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func render(t *testing.T, title string, requests []*pb.FrameStreamRequest) (*Page, []byte) {
	t.Helper()
	return renderWith(t, nil, title, requests)
}

func renderWith(t *testing.T, advice *Advice, title string, requests []*pb.FrameStreamRequest) (*Page, []byte) {
	t.Helper()
	page, summary, costs := &Page{Advice: advice}, &replay.Summary{}, bill.New(bill.Terms{Model: "gpt-5.5", Workers: 1}, true)
	client := pb.NewFrameServiceClient(servertest.Start(t, service.Config{}).Conn)
	must(t, costs.Run(t.Context(), client, new(replay.Wakes(requests)), nil, page.Add, summary.Add))
	content, err := page.Render(title, summary, costs)
	must(t, err)
	return page, content
}

func TestAnchorsShareOutExactlyWhatWasSent(t *testing.T) {
	page, _ := render(t, "ops", servertest.Example(t, "ops"))
	var sent, shared float64
	for _, w := range page.wakes {
		sent += float64(w.Sent)
	}
	for _, cost := range page.costs.ranked() {
		shared += cost.Total()
	}
	if math.Abs(sent-shared) > 1e-3 {
		t.Errorf("%v tokens were sent, and %v shared out", sent, shared)
	}
	// The line now=2026-03-03T08:02:00Z is in all 116 deltas, and costs 17 tokens.
	if got := page.costs.byAnchor["now"].InDeltas / 116; got < 13 || got > 21 {
		t.Errorf("now is put at %.1f tokens a delta", got)
	}
	if still := page.costs.byAnchor["services.*.version"]; still.InKeyframes == 0 || still.InDeltas > still.InKeyframes {
		t.Errorf("a field that seldom moves costs %+v", still)
	}
}

func TestThePageGrowsWithWhatChangedAndNotWithTheKernel(t *testing.T) {
	var requests []*pb.FrameStreamRequest
	for wake := range 30 {
		window := make([]int, 5000)
		for i := range window {
			window[i] = 100_000 + wake + i
		}
		state, _ := json.Marshal(map[string]any{"window": window})
		requests = append(requests, servertest.JSON(string(state)))
	}
	_, short := render(t, "", requests[:1])
	if _, long := render(t, "", requests); len(long)-len(short) > 30*400 {
		t.Errorf("29 small deltas of a 35 KB kernel add %d bytes", len(long)-len(short))
	}
}

func TestSpliceRebuildsTheText(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("aab\néè😀😁")
	for range 2000 {
		before := make([]rune, random.IntN(120))
		for i := range before {
			before[i] = letters[random.IntN(len(letters))]
		}
		after := append([]rune{}, before[random.IntN(len(before)/4+1):]...)
		for i := 0; i < len(after); i += 1 + random.IntN(40) {
			after[i] = letters[random.IntN(len(letters))]
		}
		rebuilt := ""
		for _, part := range splice(string(before), string(after)) {
			if span, copied := part.([2]int); copied {
				rebuilt += string(before)[span[0]:span[1]]
			} else if rebuilt += part.(string); !utf8.ValidString(part.(string)) {
				t.Fatalf("a part is %q", part)
			}
		}
		if rebuilt != string(after) {
			t.Fatalf("%q came out as %q", string(after), rebuilt)
		}
	}
}

func TestTheGroupsOfARowKeepTheirNames(t *testing.T) {
	page, _ := render(t, "", []*pb.FrameStreamRequest{servertest.JSON(
		`{"pods":[{"metadata":{"name":"a","n":1},"status":{"up":1}},{"metadata":{"name":"b","n":2},"status":{"up":0}}]}`)})
	for _, anchor := range []string{"pods.*.metadata.n", "pods.*.status.up"} {
		if page.costs.byAnchor[anchor] == nil {
			t.Errorf("%s is not among %v", anchor, page.costs.byAnchor)
		}
	}
}

func TestEditsCostWhatIsSentAndNotWhatTheyReplace(t *testing.T) {
	long := strings.Repeat("a long line that is never sent again, ", 20)
	state := func(first, status, now string) *pb.FrameStreamRequest {
		return servertest.JSON(fmt.Sprintf(`{"now":%q,"plan":"%s\nsecond %s\nthird",`+
			`"todos":[{"step":"one","why":%[3]q,"status":%q},{"step":"two","why":%[3]q,"status":"open"}]}`, now, first, long, status))
	}
	page, _ := render(t, "", []*pb.FrameStreamRequest{
		state("first "+long, "open", "2026-03-03T08:02:00Z"), state("done", "closed", "2026-03-03T08:04:00Z"),
	})
	// The line for now costs 17 tokens, the edit of the plan about 12, and the todo's new status 3.
	for anchor, want := range map[string][2]float64{"now": {13, 21}, "plan": {8, 18}, "todos.*.status": {1, 5}, "todos.*.why": {0, 0}} {
		if cost := page.costs.byAnchor[anchor]; cost == nil || cost.InKeyframes == 0 || cost.InDeltas < want[0] || cost.InDeltas > want[1] {
			t.Errorf("%s costs %+v, want %v in the delta:\n%s", anchor, cost, want, page.wakes[1].Text)
		}
	}
}

func TestEveryReasonIsExplained(t *testing.T) {
	for number := range pb.KeyframeReason_name {
		if reason := kernelframe.Reason(number).String(); number != 0 && reasonMeans[reason] == "" {
			t.Errorf("%s is not explained", reason)
		}
	}
}
