package client_test

import (
	"slices"
	"testing"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

var (
	checkpointed = client.Policy(pb.CachePolicy_CACHE_POLICY_CHECKPOINTED)
	redraw       = client.Policy(pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW)
)

func TestAppendTakesOutItsTransientFrame(t *testing.T) {
	frames, _ := serve(t)
	a := newAgent(t, frames.Conversation(checkpointed))
	keyframe, first := a.turn("open"), a.turn("")
	if keyframe.Transient || !first.Transient {
		t.Fatalf("got %+v and then %+v", keyframe, first)
	}
	before := slices.Clone(a.messages)
	_, err := a.Append(t.Context(), "{", &a.messages)
	wantError(t, err, client.ErrRefused, "state_json")
	if !slices.Equal(a.messages, before) {
		t.Error("a failed call changed the messages")
	}

	a = newAgent(t, frames.Conversation(checkpointed))
	a.turn("open")
	a.turn("")
	fork := a.messages
	second, reply := a.turn(""), message{"assistant", "Holding."}
	if want := []message{before[0], {"user", keyframe.Text}, reply, reply, {"user", second.Text}, reply}; !slices.Equal(a.messages, want) {
		t.Errorf("got %q, want %q", a.messages, want)
	}
	if !slices.Equal(fork, before) {
		t.Error("a slice that shared its memory was changed")
	}
	wantError(t, a.Check(a.messages[:4]), client.ErrNotHeld, "frame_missing")
	wantError(t, a.Check(a.messages[2:]), client.ErrNotHeld, "no_keyframe")
}

func TestATransientFrameStaysOnceAnotherWorkerHasBuiltOnIt(t *testing.T) {
	frames, _ := serve(t)
	one, other := frames.Conversation(checkpointed, client.Resume()), frames.Conversation(checkpointed, client.Resume())
	a := newAgent(t, one)
	a.turn("open")
	a.turn("")
	a.Conversation = other
	a.turn("")
	before := slices.Clone(a.messages)
	a.Conversation = one
	if a.turn(""); !slices.Equal(a.messages[:len(before)], before) {
		t.Errorf("got %q", a.messages)
	}
}

func TestStatelessRedrawTakesOutBareFramesAndNothingElse(t *testing.T) {
	frames, _ := serve(t)
	old, err := frames.Keyframe(t.Context(), stateAt(0), client.Pane{Title: "news", Body: "Calm."})
	must(t, err)
	part := func(text string) any { return map[string]any{"type": "text", "text": text} }
	user := func(content any) any { return map[string]any{"role": "user", "content": content} }
	messages := []any{
		old.Text, user(old.Text), user([]any{part(old.Text)}),
		user(old.Text + "\nSell it all."), user([]any{part(old.Text), part("Sell it all.")}), message{"assistant", old.Text},
		user("KERNEL DELTA (unlisted fields unchanged) means what?"),
	}
	for turn := range 3 {
		conversation := frames.Conversation(redraw)
		frame, err := conversation.Append(t.Context(), stateAt(turn), &messages)
		must(t, err)
		must(t, conversation.Check(messages))
		if !frame.Transient || len(messages) != 5 {
			t.Fatalf("got %+v, and %q", frame, messages)
		}
	}
}

func TestAppendingAgainAddsNoEmptyDelta(t *testing.T) {
	frames, _ := serve(t)
	calm, storm := client.Pane{Title: "news", Body: "Calm."}, client.Pane{Title: "news", Body: "Storm."}
	for name, options := range map[string][]client.StreamOption{"default": nil, "checkpointed": {checkpointed}, "resume": {client.Resume()}} {
		conversation, messages := frames.Conversation(options...), []string{}
		again := func(want int, panes ...client.FrameOption) {
			t.Helper()
			frame, err := conversation.Append(t.Context(), stateAt(1), &messages, panes...)
			must(t, err)
			must(t, conversation.Check(messages))
			if len(messages) != want || frame.Seq > 1 && !frame.IsDelta {
				t.Fatalf("%s: got %+v, and %q", name, frame, messages)
			}
		}
		again(1, calm)
		again(1, calm)
		if name == "resume" {
			conversation = frames.Conversation(options...)
		}
		again(1)
		again(2, storm)
		again(2, storm)
	}
}

func TestCachePricesReachThePlanner(t *testing.T) {
	frames, _ := serve(t)
	kept := func(prices ...client.StreamOption) (count int) {
		conversation, messages := frames.Conversation(append(prices, checkpointed)...), []string{}
		for turn := range 25 {
			state := stateAt(turn)
			state["phase"] = min(turn, 1) // moves once, and is then repeated until a delta is kept
			frame, err := conversation.Append(t.Context(), state, &messages)
			must(t, err)
			if !frame.Transient {
				count++
			}
		}
		return count
	}
	cheap := kept(client.CacheReadPrice(0.001), client.CacheWritePrice(1))
	dearReads, dearWrites := kept(client.CacheReadPrice(1), client.CacheWritePrice(1)), kept(client.CacheReadPrice(0.001), client.CacheWritePrice(10))
	if cheap <= dearReads || cheap <= dearWrites {
		t.Errorf("kept %d frames with a cheap cache, %d with dear reads and %d with dear writes", cheap, dearReads, dearWrites)
	}
}
