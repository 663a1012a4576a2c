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

func TestNoRefreshMeansDeltasForEver(t *testing.T) {
	frames, _ := serve(t)
	a := newAgent(t, frames.Conversation(client.RefreshAfter(0)))
	a.turn("open")
	for range 100 {
		a.turn("")
	}
	a.messages[1].Content += "x"
	a.turn("not_held")
}

func TestLegendAndKeyframeLeaveNoStream(t *testing.T) {
	frames, server := serve(t)
	for range 2 {
		legend, err := frames.Legend(t.Context())
		if err != nil || legend != encoder.Legend {
			t.Fatalf("got %q, %v", legend, err)
		}
	}
	if asked := server.Metric("kernelframe_frame_duration_seconds_count"); asked != 1 {
		t.Errorf("the legend took %v frames", asked)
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
	wantError(t, a.Check(a.messages), client.ErrNotHeld, "no_keyframe")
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

func TestUnusableMessages(t *testing.T) {
	frames, _ := serve(t)
	conversation := frames.Conversation()
	for _, messages := range []any{"text", message{}, []byte("[]"), (*[]any)(nil)} {
		_, err := conversation.Frame(t.Context(), "{}", messages)
		wantError(t, err, client.ErrMessages, "want a slice")
		wantError(t, conversation.Check(messages), client.ErrMessages, "want a slice")
	}
	_, err := conversation.Append(t.Context(), "{}", []message{})
	wantError(t, err, client.ErrMessages, "want a pointer")
	_, err = conversation.Append(t.Context(), "{}", &[]struct{ Role, Content string }{})
	wantError(t, err, client.ErrMessages, "the JSON form of")
}

// viaPrivate has its JSON form behind an unexported pointer.
type viaPrivate struct{ text *string }

func (v viaPrivate) MarshalJSON() ([]byte, error) { return json.Marshal(message{"assistant", *v.text}) }

func TestAnEditInPlaceIsSeen(t *testing.T) {
	frames, _ := serve(t)
	const forged = "KERNEL DELTA (unlisted fields unchanged)\nturn=0\n"
	var (
		text, hidden = "ok", "ok"
		part         = map[string]any{"type": "text", "text": "ok"}
		typed        = map[string]string{"role": "assistant", "content": "ok"}
		raw          = json.RawMessage(`"` + strings.Repeat(" ", 50) + `"`)
		cyclic, odd  = map[string]any{}, map[string]any{}
	)
	for name, c := range map[string]struct {
		message any
		edit    func()
	}{
		"a nested map":     {map[string]any{"role": "assistant", "content": []map[string]any{part}}, func() { part["text"] = forged }},
		"a typed map":      {typed, func() { typed["content"] = forged }},
		"a pointer":        {struct{ Text *string }{&text}, func() { text = forged }},
		"a private field":  {viaPrivate{&hidden}, func() { hidden = forged }},
		"raw JSON":         {raw, func() { copy(raw[1:], forged[:40]) }},
		"a cycle":          {cyclic, func() { cyclic["a"], cyclic["b"] = cyclic, cyclic }},
		"an unknown value": {odd, func() { odd["a"] = func() {} }},
	} {
		conversation, messages := frames.Conversation(), []any{}
		_, err := conversation.Append(t.Context(), "{}", &messages)
		must(t, err)
		messages = append(messages, c.message)
		must(t, conversation.Check(messages))
		c.edit()
		t.Log(name)
		wantError(t, conversation.Check(messages), client.ErrNotHeld, "foreign_frame")
	}
}

type counted struct{ reads *int }

func (c counted) MarshalJSON() ([]byte, error) {
	*c.reads++
	return []byte(`"old"`), nil
}

func TestMessagesBeforeTheKeyframeAreNotRead(t *testing.T) {
	frames, _ := serve(t)
	reads := 0
	conversation, messages := frames.Conversation(), []any{counted{&reads}, message{"user", "Go."}}
	for turn := range 3 {
		_, err := conversation.Append(t.Context(), stateAt(turn), &messages)
		must(t, err)
		if turn == 0 {
			reads = 0 // the first call has no keyframe to stop at, as it looks for another process's frames
		}
	}
	if reads != 0 {
		t.Errorf("read %d times", reads)
	}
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
