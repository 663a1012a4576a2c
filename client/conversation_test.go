package client_test

import (
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

func TestTypedKernelWithPanesAndClock(t *testing.T) {
	frames, _ := serve(t)
	conversation, vantage := frames.Conversation(), time.Date(2026, 3, 4, 9, 30, 0, 1, time.UTC)
	var messages []string
	var frame *client.Frame
	for _, left := range []uint32{12, 11} {
		var err error
		frame, err = conversation.Append(t.Context(), &pb.Kernel{Budget: &pb.Budget{WakesLeft: &left}}, &messages,
			client.Pane{Title: "news", Body: "Calm.", Restates: []string{"budget.wakes_left"}},
			client.Clock{Vantage: vantage, Measured: 2 * time.Second, Buffer: time.Second})
		must(t, err)
	}
	const want = "KERNEL DELTA (unlisted fields unchanged)\n  budget.wakes_left 11\n\nPANE news\n> Calm.\n  budget.wakes_left 11\n"
	tokens := frame.Tokens
	if messages[1] != want || frame.Seq != 2 || !frame.LandsAt.Equal(vantage.Add(3*time.Second)) ||
		tokens.KernelSent == 0 || tokens.KernelSent >= tokens.Text || tokens.Text >= tokens.KernelFull {
		t.Errorf("got %+v", frame)
	}
}

func TestOptionsAreSentOnEachNewStream(t *testing.T) {
	frames, _ := serve(t)
	conversation := frames.Conversation(client.Sections("z", "rows"), client.Keys(map[string]string{"rows": "code"}),
		client.Encoding(pb.Encoding_ENCODING_FIELDS), client.Tokenizer(pb.Tokenizer_TOKENIZER_O200K), client.RefreshAfter(1))
	var messages []json.RawMessage
	next := func(state, reason string) *client.Frame {
		frame, err := conversation.Append(t.Context(), state, &messages)
		if err != nil || frame.Reason != reason {
			t.Fatalf("want %q, got %+v, %v", reason, frame, err)
		}
		return frame
	}
	for range 2 {
		if frame := next(`{"rows":[{"code":"a","n":1}]}`, "open"); !strings.Contains(frame.Text, "z=UNKNOWN\nrows (1 row by code)") {
			t.Errorf("got %s", frame.Text)
		}
		if frame := next(`{"rows":[{"code":"a","m":1}]}`, "structural_change"); !strings.HasPrefix(frame.Detail, "rows.a") {
			t.Errorf("got the detail %q", frame.Detail)
		}
		next(`{"rows":[{"code":"a","m":2}]}`, "")
		next(`{"rows":[{"code":"a","m":3}]}`, "refresh")
		conversation.Close()
	}
}

func TestLegendAndKeyframeLeaveNoStream(t *testing.T) {
	frames, server := serve(t)
	for range 2 {
		legend, err := frames.Legend(t.Context())
		if err != nil || legend != encoder.Legend {
			t.Fatalf("got %q, %v", legend, err)
		}
	}
	large, err := frames.Keyframe(t.Context(), "{}", client.Pane{Body: strings.Repeat("a\n", 1200_000)})
	if err != nil || len(large.Text) <= 4<<20 {
		t.Fatalf("no frame past gRPC's default limit: %v", err)
	}
	awaitStreams(t, server, 0)
}

func TestCheckFailsUntilACallGivesAFrame(t *testing.T) {
	frames, _ := serve(t)
	a := newAgent(t, frames.Conversation())
	wantError(t, a.Check(a.messages), client.ErrNotHeld, "gave no frame")
	a.turn("open")
	before := slices.Clone(a.messages)
	_, err := a.Append(t.Context(), "{", &a.messages)
	wantError(t, err, client.ErrRefused, "state_json")
	wantError(t, a.Check(a.messages), client.ErrNotHeld, "gave no frame")
	if !slices.Equal(a.messages, before) {
		t.Error("a failed call changed the messages")
	}
	a.turn("open")
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	frames, _ := serve(t, client.WithLogger(slog.New(slog.DiscardHandler)))
	shared := frames.Conversation()
	var calls sync.WaitGroup
	for turn := range 50 {
		calls.Go(func() {
			own, err := frames.Keyframe(t.Context(), stateAt(turn))
			got, sharedErr := shared.Frame(t.Context(), stateAt(turn), nil)
			if err != nil || sharedErr != nil || got.Text != own.Text {
				t.Errorf("turn %d: got %+v, %v, %v", turn, got, err, sharedErr)
			}
		})
	}
	calls.Wait()
}
