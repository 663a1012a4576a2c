package client_test

import (
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
)

func TestAConversationWhoseOptionsWereReplacedDoesNotTakeItsIDBack(t *testing.T) {
	frames, _ := serve(t, client.WithPool(1, time.Hour))
	state := object{"token": "hunter2"}
	open := frames.ConversationFor("alice")
	frames.ConversationFor("alice", client.Redact("token"))
	frames.ConversationFor("bob")
	_, err := open.Frame(t.Context(), state, nil)
	must(t, err)
	frame, err := frames.ConversationFor("alice").Frame(t.Context(), state, nil)
	if err != nil || strings.Contains(frame.Text, "hunter2") {
		t.Errorf("got %+v, %v", frame, err)
	}
}

func TestRememberedOptionsCostLittleMemory(t *testing.T) {
	frames, _ := serve(t)
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const ids = 10_000
	before := heap()
	for id := range ids {
		frames.ConversationFor(strconv.Itoa(id), client.Redact("token", strconv.Itoa(id)))
		frames.ConversationFor(strconv.Itoa(id), client.Redact("token"))
	}
	if each := (heap() - before) / ids; each > 150 {
		t.Errorf("an id costs %d bytes", each)
	}
}

// secretShapes are places for a secret that the pattern auth.token must hide, given the two names.
var secretShapes = []func(auth, token, secret string) any{
	func(auth, token, secret string) any { return object{auth: object{token: secret}} },
	func(auth, token, secret string) any { return object{auth: object{token: []any{secret, 1}}} },
	func(auth, token, secret string) any { return object{auth: object{token: object{"current": secret}}} },
	func(auth, token, secret string) any { return object{auth: []any{object{token: secret}}} },
	func(auth, token, secret string) any {
		return object{auth: []any{object{"id": "a", token: secret}, object{"id": "b", token: secret}}}
	},
	func(auth, token, secret string) any {
		return object{auth: []any{[]any{"accept", "json"}, []any{token, secret}}}
	},
	func(auth, token, secret string) any { return object{auth: []any{"--verbose", "--" + token, secret}} },
	func(auth, token, secret string) any {
		return object{auth: []any{object{"name": token, "value": secret}}}
	},
	func(auth, token, secret string) any { return object{auth: `{"` + token + `":"` + secret + `"}`} },
}

func TestNoFrameFromThePoolHoldsASecret(t *testing.T) {
	frames, _ := serve(t, client.WithPool(2, time.Hour), client.WithLogger(slog.New(slog.DiscardHandler)))
	random := rand.New(rand.NewPCG(1, 2))
	anyCase := func(name string) string {
		return []string{name, strings.ToUpper(name), strings.ToUpper(name[:1]) + name[1:]}[random.IntN(3)]
	}
	type thread struct {
		messages []string
		hidden   bool
	}
	threads := make([]thread, 5)
	for turn := range 300 {
		id := random.IntN(len(threads))
		thread := &threads[id]
		var options []client.StreamOption
		if random.IntN(5) == 0 {
			options = []client.StreamOption{client.RefreshAfter(random.Uint32N(9))}
			if random.IntN(2) == 0 {
				options = append(options, client.Resume())
			}
			if thread.hidden = random.IntN(4) > 0; thread.hidden {
				options = append(options, client.Redact([]string{"auth.token", "**.token", "auth.token.**"}[random.IntN(3)]))
			}
		}
		secret := "hunter" + strconv.Itoa(turn)
		state := secretShapes[random.IntN(len(secretShapes))](anyCase("auth"), anyCase("token"), secret).(object)
		state["rules"] = strings.Repeat("careful ", 40)
		frame, err := frames.ConversationFor(strconv.Itoa(id), options...).Append(t.Context(), state, &thread.messages)
		must(t, err)
		if strings.Contains(frame.Text, "hunter") == thread.hidden {
			shown, _ := json.Marshal(state)
			t.Fatalf("turn %d, hidden: %v, state %s:\n%s", turn, thread.hidden, shown, frame.Text)
		}
	}
}
