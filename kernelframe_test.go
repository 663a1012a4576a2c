package kernelframe_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/kernel"
)

// stateAt has enough that stands still for a delta to be the smaller frame.
func stateAt(tick int) kernelframe.Wake {
	return kernelframe.Wake{State: fmt.Sprintf(`{"tick":%d,"still":"%s"}`, tick, strings.Repeat("word ", 30))}
}

func next(t testing.TB, session *kernelframe.Session, wake kernelframe.Wake) kernelframe.Frame {
	t.Helper()
	frame, err := session.Next(t.Context(), wake)
	if err != nil || len(frame.Trips) > 0 {
		t.Fatalf("error %v, trips %v", err, frame.Trips)
	}
	return frame
}

func TestAFrameAndTheOptionsShareNoMemory(t *testing.T) {
	session := kernelframe.Session{Options: kernelframe.Options{Sections: []string{"tick", "still"}}}
	first := next(t, &session, stateAt(1))
	text := strings.Clone(first.Text)
	session.Options.Sections[0], session.Options.Sections[1] = "still", "tick"
	if second := next(t, &session, stateAt(2)); second.Reason != encoder.OptionsChanged || first.Text != text {
		t.Errorf("the second frame is %+v, and the first now reads %s", second, first.Text)
	}
}

func TestABadWakeCostsTheSessionNothing(t *testing.T) {
	var session kernelframe.Session
	next(t, &session, stateAt(1))
	for _, wake := range []kernelframe.Wake{{}, {State: `{"a":`}, {State: `{}`, Panes: []kernelframe.Pane{{Body: "\xff"}}}} {
		if _, err := session.Next(t.Context(), wake); !errors.As(err, new(*kernel.InputError)) {
			t.Errorf("%+v gives %v", wake, err)
		}
	}
	if frame := next(t, &session, stateAt(2)); !frame.IsDelta() {
		t.Errorf("got %+v", frame)
	}
}

// leaving ends once it has been asked so many times whether it has.
type leaving struct {
	context.Context
	after int
}

func (l *leaving) Err() error {
	if l.after--; l.after < 0 {
		return context.Canceled
	}
	return nil
}

func TestWorkStopsWhereverTheCallerLeaves(t *testing.T) {
	for after := 0; ; after++ {
		var session kernelframe.Session
		next(t, &session, stateAt(1))
		ctx := &leaving{t.Context(), after}
		frame, err := session.Next(ctx, stateAt(2))
		if err == nil {
			if after < 4 || !frame.IsDelta() {
				t.Errorf("a frame looks at its context only %d times: %+v", after, frame)
			}
			return
		}
		if !errors.Is(err, context.Canceled) || frame.Text != "" || ctx.after < -8 {
			t.Fatalf("got %+v and %v, and %d more steps", frame, err, -ctx.after)
		}
		if again := next(t, &session, stateAt(2)); !strings.Contains(again.Text, "tick=2") {
			t.Fatalf("the frame that was never delivered is taken as held: %s", again.Text)
		}
	}
}

func TestTheLegendStaysUnder400Tokens(t *testing.T) {
	for _, load := range []func() (*tokens.Vocabulary, error){tokens.CL100K, tokens.O200K} {
		vocabulary, err := load()
		if err != nil {
			t.Fatal(err)
		}
		if count, _ := (&tokens.Counter{Vocabulary: vocabulary}).Count(t.Context(), []byte(kernelframe.Legend)); count >= 400 {
			t.Errorf("it has %d", count)
		}
	}
}
