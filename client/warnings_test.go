package client_test

import (
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
)

// takeTurns has each of so many threads take so many turns, on the conversations that pick gives.
func takeTurns(t *testing.T, threads, turns int, pick func(thread, turn int) *client.Conversation) {
	histories := make([][]string, threads)
	for turn := range turns {
		for thread := range histories {
			_, err := pick(thread, turn).Append(t.Context(), stateAt(turn), &histories[thread])
			must(t, err)
			histories[thread] = append(histories[thread], "Holding.")
		}
	}
}

func TestRepeatedMissesWarnOnceOfTheirCause(t *testing.T) {
	type loop func(t *testing.T, frames *client.Client, options ...client.StreamOption)
	// storing is a loop that makes its history of each frame with store.
	storing := func(store func(text string) []any) loop {
		return func(t *testing.T, frames *client.Client, options ...client.StreamOption) {
			conversation, messages := frames.Conversation(options...), []any{}
			for turn := range 6 {
				frame, err := conversation.Frame(t.Context(), stateAt(turn), messages)
				must(t, err)
				messages = append(messages, store(frame.Text)...)
			}
		}
	}
	for name, c := range map[string]struct {
		cause, cure string
		resumeCures bool
		loop        loop
	}{
		"two workers": {"other_process", "Resume", true, func(t *testing.T, frames *client.Client, options ...client.StreamOption) {
			workers := []*client.Conversation{frames.Conversation(options...), frames.Conversation(options...)}
			takeTurns(t, 1, 10, func(_, turn int) *client.Conversation { return workers[turn%2] })
		}},
		"a conversation for each request": {"other_process", "Resume", true, func(t *testing.T, frames *client.Client, options ...client.StreamOption) {
			takeTurns(t, 1, 6, func(int, int) *client.Conversation { return frames.Conversation(options...) })
		}},
		"300 threads on a pool of 256": {"full_pool", "WithPool", true, func(t *testing.T, frames *client.Client, options ...client.StreamOption) {
			takeTurns(t, 300, 2, func(thread, _ int) *client.Conversation {
				return frames.ConversationFor(strconv.Itoa(thread), options...)
			})
		}},
		"evicted conversations that the caller kept": {"full_pool", "WithPool", true, func(t *testing.T, frames *client.Client, options ...client.StreamOption) {
			var kept []*client.Conversation
			for thread := range 300 {
				kept = append(kept, frames.ConversationFor(strconv.Itoa(thread), options...))
			}
			takeTurns(t, 300, 2, func(thread, _ int) *client.Conversation { return kept[thread] })
		}},
		"an unknown shape": {"unknown_shape", "shape", false, storing(func(text string) []any {
			return []any{map[string]any{"speaker": "human", "says": text}}
		})},
		"frames thrown away": {"not_kept", "keep every frame", false, storing(func(string) []any { return nil })},
	} {
		t.Run(name, func(t *testing.T) {
			logOf := func(options ...client.StreamOption) string {
				var log strings.Builder
				frames, _ := serve(t, client.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
				c.loop(t, frames, options...)
				return log.String()
			}
			log := logOf()
			if strings.Count(log, "level=WARN") != 1 || !strings.Contains(log, "cause="+c.cause) || !strings.Contains(log, c.cure) || strings.Contains(log, "careful") {
				t.Errorf("logged %q", log)
			}
			if log := logOf(client.Resume()); (log == "") != c.resumeCures {
				t.Errorf("with resume, logged %q", log)
			}
			if log := logOf(redraw); log != "" {
				t.Errorf("under stateless-redraw, logged %q", log)
			}
		})
	}
}

func TestNewThreadsAndOccasionalMissesDoNotWarn(t *testing.T) {
	var log strings.Builder
	frames, _ := serve(t, client.WithPool(2, time.Hour), client.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	for thread := range 6 {
		a := newAgent(t, frames.ConversationFor(strconv.Itoa(thread)))
		a.turn("open")
		for range 2 {
			for range 2 {
				a.messages = a.messages[:1]
				a.turn("not_held")
			}
			a.turn("")
		}
	}
	if log.Len() > 0 {
		t.Errorf("logged %q", log.String())
	}
}
