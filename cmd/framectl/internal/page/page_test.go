package page

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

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

// render shows the frames of conversation-cached, unless the requests name a policy.
func render(t *testing.T, title string, requests []*pb.FrameStreamRequest) (*Page, []byte) {
	t.Helper()
	return renderWith(t, &Page{}, true, title, requests)
}

func renderWith(t *testing.T, page *Page, ofRequests bool, title string, requests []*pb.FrameStreamRequest) (*Page, []byte) {
	t.Helper()
	client := pb.NewFrameServiceClient(servertest.Start(t, service.Config{}).Conn)
	summary, costs := replay.NewSummary(), bill.New(client, bill.Terms{Model: "gpt-5.5", PromptTokens: 2000, Workers: 1}, ofRequests)
	defer costs.Close()
	for _, request := range requests {
		request.Options = requests[0].GetOptions()
		frame, err := costs.Add(t.Context(), request)
		must(t, err)
		must(t, page.Add(frame))
		summary.Add(frame)
	}
	content, err := page.Render(title, summary, costs, []string{title})
	must(t, err)
	return page, content
}

func TestThePageGrowsWithWhatChangedAndNotWithTheKernel(t *testing.T) {
	var requests []*pb.FrameStreamRequest
	for turn := range 30 {
		window := make([]int, 5000)
		for i := range window {
			window[i] = 100_000 + turn + i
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
		for _, part := range splice(before, after) {
			if span, copied := part.([2]int); copied {
				rebuilt += string(before[span[0]:span[1]])
			} else {
				rebuilt += part.(string)
			}
		}
		if rebuilt != string(after) {
			t.Fatalf("%q came out as %q", string(after), rebuilt)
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
