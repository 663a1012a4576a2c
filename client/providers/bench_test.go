package providers

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
)

// BenchmarkTurnPrepare prints what Prepare takes beyond Frame, beside the SDK's own time to send the request to a
// server that answers at once.
func BenchmarkTurnPrepare(b *testing.B) {
	timePrepare(b, anthropicSDK, "claude-sonnet-4-6", `{"role":"assistant","content":[{"type":"text","text":"TEXT"}]}`)
	timePrepare(b, chatSDK, "gpt-5.6", `{"choices":[{"message":{"role":"assistant","content":"TEXT"}}]}`)
	timePrepare(b, responsesSDK, "gpt-5.6", `{"output":[{"type":"message","id":"m","role":"assistant","content":[{"type":"output_text","text":"TEXT"}]}]}`)
	timePrepare(b, geminiSDK, "gemini-3-pro", `{"candidates":[{"content":{"role":"model","parts":[{"text":"TEXT"}]}}]}`)
	timePrepare(b, bedrockSDK, "us.anthropic.claude-sonnet-4-6", `{"output":{"message":{"role":"assistant","content":[{"text":"TEXT"}]}}}`)
}

func timePrepare[R, M any](b *testing.B, connect func(testing.TB, string, string) sdk[R, M], model, response string) {
	text := strings.Repeat("Holding. ", 45)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, strings.Replace(response, "TEXT", text, 1))
	}))
	defer server.Close()
	for _, length := range []int{20, 2000} {
		b.Run(fmt.Sprintf("%s/%d", connect(b, server.URL, model).provider, length), func(b *testing.B) {
			frames, agent := serve(b), connect(b, server.URL, model)
			conversation, bare := frames.Conversation(client.RefreshAfter(8)), frames.Conversation(client.RefreshAfter(8))
			messages, bareFrames := agent.messages(&agent.request), []string{}
			*messages = []M{agent.say(text)}
			reply, _, _ := agent.send(agent.request)
			*messages = slices.Repeat(append(*messages, reply...), length/2)
			var added, own []time.Duration
			for i := 0; b.Loop(); i++ {
				start := time.Now()
				frame, err := bare.Frame(b.Context(), stateAt(i), bareFrames)
				must(b, err)
				framed := time.Now()
				turn, err := client.Prepare(b.Context(), conversation, stateAt(i), &agent.request, agent.provider)
				must(b, err)
				prepared := time.Now()
				reply, _, _ := agent.send(turn.Request)
				added, own = append(added, prepared.Sub(framed)-framed.Sub(start)), append(own, time.Since(prepared))
				*messages, bareFrames = append((*messages)[2:], reply...), append(bareFrames, frame.Text)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(added), "added-µs")
			b.ReportMetric(median(own), "sdk-µs")
			b.ReportMetric(median(added)/median(own), "ratio")
		})
	}
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1e6
}
