package providers

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/internal/testing/servertest"
	"github.com/kernelframe/kernelframe/service"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t testing.TB) *client.Client { return dial(t, servertest.Start(t, service.Config{}).Addr) }

func dial(t testing.TB, addr string) *client.Client {
	frames, err := client.New(addr, client.WithTimeout(time.Minute), client.WithLogger(slog.New(slog.DiscardHandler)))
	must(t, err)
	t.Cleanup(frames.Close)
	return frames
}

// loop is an agent whose messages have an SDK's type.
type loop[M any] struct {
	*client.Conversation
	t        *testing.T
	messages []M
	turns    int
}

func newLoop[M any](t *testing.T) *loop[M] {
	return &loop[M]{Conversation: serve(t).Conversation(), t: t}
}

// provider answers each request with reply, once it has checked that the field holds the kernel.
func (l *loop[M]) provider(field, reply string) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]json.RawMessage
		var sent []any
		if err := errors.Join(json.NewDecoder(r.Body).Decode(&body), json.Unmarshal(body[field], &sent), l.Check(sent)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply)
	}))
	l.t.Cleanup(server.Close)
	return server.URL
}

func (l *loop[M]) state() any {
	l.turns++
	return map[string]any{"turn": l.turns, "rules": strings.Repeat("careful ", 20)}
}

// appendFrame wants a keyframe for miss or, with none, a delta.
func (l *loop[M]) appendFrame(miss client.Miss) {
	l.t.Helper()
	frame, err := l.Append(l.t.Context(), l.state(), &l.messages)
	must(l.t, err)
	if frame.Miss != miss || frame.IsDelta != (miss == "") {
		l.t.Fatalf("turn %d: want the miss %q, got %+v", l.turns, miss, frame)
	}
}

// run takes three turns, in each of which the model calls a tool and gets its result.
func (l *loop[M]) run(askModel func() []M, result M) {
	l.t.Helper()
	for _, miss := range []client.Miss{client.NoKeyframe, "", ""} {
		l.appendFrame(miss)
		l.messages = append(l.messages, askModel()...)
		if _, err := l.Append(l.t.Context(), l.state(), &l.messages); !errors.Is(err, client.ErrMessages) {
			l.t.Fatalf("between a tool call and its result, got %v", err)
		}
		l.messages = append(l.messages, result)
	}
}

func (l *loop[M]) throughDatabase() {
	saved, err := json.Marshal(l.messages)
	must(l.t, err)
	l.messages = nil
	must(l.t, json.Unmarshal(saved, &l.messages))
}
