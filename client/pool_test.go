package client_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

func TestPoolEvictsTheLeastRecentlyUsed(t *testing.T) {
	frames, server := serve(t, client.WithPool(2, time.Hour))
	a, b := newAgent(t, frames.ConversationFor("a")), newAgent(t, frames.ConversationFor("b"))
	a.turn("open")
	b.turn("open")
	a.turn("")
	newAgent(t, frames.ConversationFor("c")).turn("open")
	awaitStreams(t, server, 2)
	if frames.ConversationFor("a") != a.Conversation {
		t.Error("a was evicted")
	}
	b.turn("open") // it was evicted, and now takes c's place
	b.turn("")
	a.turn("")
	awaitStreams(t, server, 2)
}

func TestPoolClosesIdleStreams(t *testing.T) {
	frames, server := serve(t, client.WithPool(2, time.Millisecond))
	own, pooled := newAgent(t, frames.Conversation()), newAgent(t, frames.ConversationFor("a"))
	own.turn("open")
	pooled.turn("open")
	awaitStreams(t, server, 1)
	must(t, frames.ConversationFor("a").Check(pooled.messages))
	pooled.turn("open")
	own.turn("")
}

func TestPoolNeverEvictsACallInFlight(t *testing.T) {
	answered, release := make(chan struct{}), make(chan struct{})
	frames, server := serve(t, client.WithPool(1, time.Hour), onResponse(func(response *pb.PromptStreamResponse) {
		if response.GetFrame().GetSeq() == 2 {
			close(answered)
			<-release
		}
	}))
	busy := newAgent(t, frames.ConversationFor("busy"))
	busy.turn("open")
	var call sync.WaitGroup
	call.Go(func() {
		if frame, err := busy.Append(t.Context(), stateAt(2), &busy.messages); err != nil || !frame.IsDelta {
			t.Errorf("got %+v, %v", frame, err)
		}
	})
	<-answered
	for id := range 5 {
		newAgent(t, frames.ConversationFor(strconv.Itoa(id))).turn("open")
	}
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := busy.Frame(brief, "{}", nil) // waits for its turn, and gives up
	wantError(t, err, client.ErrUnavailable, "deadline")
	close(release)
	call.Wait()
	busy.turns = 2
	wantError(t, busy.Check(busy.messages), client.ErrNotHeld, "latest call")
	busy.turn("")
	awaitStreams(t, server, 1)
}

func TestOtherOptionsStartAPooledConversationAfresh(t *testing.T) {
	frames, server := serve(t)
	first := frames.ConversationFor("a", client.RefreshAfter(5))
	newAgent(t, first).turn("open")
	if frames.ConversationFor("a", client.RefreshAfter(5)) != first || frames.ConversationFor("a") != first {
		t.Error("the same options, or none, started it afresh")
	}
	frames.ConversationFor("a", client.Sections("risk"))
	frame, err := frames.ConversationFor("a").Frame(t.Context(), "{}", nil)
	if err != nil || !strings.Contains(frame.Text, "risk=UNKNOWN") {
		t.Fatalf("got %+v, %v", frame, err)
	}
	awaitStreams(t, server, 1)
}
