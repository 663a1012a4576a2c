// Package turnbench times a turn through the client beside a bare stub's round trip, for benchmarks.
package turnbench

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/servertest"
	"github.com/kernelframe/kernelframe/service"
)

// Run times a small state and a large one, with short and long histories of the messages that say makes.
// The "day-text" states are JSON already, so that neither arm's serialiser hides the client's own cost.
func Run[M any](b *testing.B, say func(role, text string) M) {
	for _, trace := range []string{"day", "day-text", "fund"} {
		for _, length := range []int{20, 2000} {
			b.Run(fmt.Sprintf("%s/%d", trace, length), func(b *testing.B) { compare(b, statesOf(b, trace), length, say) })
		}
	}
}

// compare sends states down both arms by turns. The history is a window, with a frame and a 400-byte
// answer added each turn. Both arms refresh before the keyframe would leave it, so they get the same frames.
func compare[M any](b *testing.B, states []any, length int, say func(role, text string) M) {
	server := servertest.Start(b, service.Config{})
	frames, err := client.New(server.Addr, client.WithTimeout(time.Minute))
	must(b, err)
	defer frames.Close()
	refresh := client.RefreshAfter(uint32(min(30, length/2-1)))
	conversation, stub := frames.Conversation(refresh), server.Open(b)
	answer := strings.Repeat("Holding. ", 45)
	messages := slices.Repeat([]M{say("assistant", answer)}, length)

	var (
		times [2][]time.Duration
		texts [2]string
		turn  int
	)
	arms := [2]func(state any) string{
		func(state any) string {
			text, isText := state.(string)
			if !isText {
				encoded, err := json.Marshal(state)
				must(b, err)
				text = string(encoded)
			}
			request := servertest.JSON(text)
			if turn == 0 {
				request.Options = &pb.Options{}
				refresh(request.Options)
			}
			must(b, stub.Send(request))
			response, err := stub.Recv()
			must(b, err)
			return response.GetText()
		},
		func(state any) string {
			frame, err := conversation.Frame(b.Context(), state, messages)
			must(b, err)
			return frame.Text
		},
	}
	for ; b.Loop(); turn++ {
		for _, arm := range []int{turn % 2, 1 - turn%2} { // the second to go finds the server's caches warm
			start := time.Now()
			texts[arm] = arms[arm](states[turn%len(states)])
			times[arm] = append(times[arm], time.Since(start))
		}
		if texts[0] != texts[1] {
			b.Fatalf("turn %d: the arms got different frames", turn)
		}
		messages = append(messages[2:], say("user", texts[1]), say("assistant", answer))
	}
	stubTime, clientTime := median(times[0]), median(times[1])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(stubTime, "stub-µs")
	b.ReportMetric(clientTime, "client-µs")
	b.ReportMetric(clientTime/stubTime, "ratio")
}

func statesOf(b *testing.B, trace string) (states []any) {
	trace, asText := strings.CutSuffix(trace, "-text")
	for _, request := range servertest.Example(b, trace) {
		var state any = request.GetStateJson()
		if !asText {
			must(b, json.Unmarshal([]byte(request.GetStateJson()), &state))
		}
		states = append(states, state)
	}
	return states
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1e6
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}
