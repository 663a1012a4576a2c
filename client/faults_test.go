package client_test

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

// run is an agent and its server, for faults to happen to.
type run struct {
	*agent
	server *process
	random randomstate.Source
}

func newRun(t *testing.T) (*run, *client.Client) {
	server := startProcess(t, "127.0.0.1:0")
	frames := connect(t, server.addr, client.WithLogger(slog.New(slog.DiscardHandler)))
	return &run{newAgent(t, frames.Conversation()), server, randomstate.New(4)}, frames
}

// framesIn returns the places of the last keyframe and of the frames after it.
func framesIn(messages []message) (places []int) {
	for i, m := range messages {
		if guards.IsKeyframe(m.Content) {
			places = nil
		}
		if strings.HasPrefix(m.Content, "KERNEL") {
			places = append(places, i)
		}
	}
	return places
}

// Each fault needs a keyframe and at least two deltas, whose places it is given.
var faults = []struct {
	name   string
	happen func(r *run, frames []int)
}{
	{"history summarised", func(r *run, _ []int) {
		r.messages = []message{r.messages[0], {"user", "Summary: nothing was traded."}}
	}},
	{"the keyframe trimmed off", func(r *run, frames []int) {
		r.messages = slices.Delete(r.messages, 1, frames[0]+1)
	}},
	{"a delta missing from the middle", func(r *run, frames []int) {
		at := randomstate.Pick(r.random, frames[1:len(frames)-1])
		r.messages = slices.Delete(r.messages, at, at+1)
	}},
	{"a frame edited", func(r *run, frames []int) {
		edited := &r.messages[randomstate.Pick(r.random, frames)]
		edited.Content = strings.Replace(edited.Content, "turn=", "turn=9", 1)
	}},
	{"a frame never appended", func(r *run, _ []int) {
		r.turns++
		_, err := r.Frame(r.t.Context(), stateAt(r.turns), r.messages)
		must(r.t, err)
	}},
	{"a fork from an earlier turn", func(r *run, frames []int) {
		r.messages = r.messages[:randomstate.Pick(r.random, frames[1:])]
	}},
	{"the server killed and restarted", func(r *run, _ []int) {
		r.server.kill()
		r.server = startProcess(r.t, r.server.addr)
	}},
}

// compose reads the messages as a model would, with the guards' reader, and returns its kernel's digest.
func compose(t *testing.T, messages []message) string {
	t.Helper()
	var (
		reader   guards.Reader
		held     guards.Copy
		complete notation.Writer
	)
	for _, at := range framesIn(messages) {
		must(t, reader.Read(&held, messages[at].Content))
	}
	complete.Reset(math.MaxInt)
	complete.Keyframe(held.Kernel())
	return fmt.Sprintf("%x", sha256.Sum256(complete.Buf))
}

func TestTurnsWithRandomFaultsAlwaysCompose(t *testing.T) {
	t.Parallel()
	r, frames := newRun(t)
	judge := frames.Conversation(client.Policy(pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW)) // unlike Keyframe, it need not count every token afresh
	state, happened, deltas := r.random.State(), map[string]int{}, 0
	for range 400 {
		faulty := false
		if places := framesIn(r.messages); len(places) >= 3 && r.random.IntN(6) == 0 {
			fault := randomstate.Pick(r.random, faults)
			fault.happen(r, places)
			happened[fault.name]++
			faulty = true
		}
		r.turns++
		r.random.Edit(state, true)
		current := map[string]any{"turn": r.turns, "rules": stateAt(0)["rules"], "world": state}
		frame, err := r.Append(t.Context(), current, &r.messages, client.Pane{Title: "news", Body: r.random.Text()})
		must(t, err)
		fresh, err := judge.Frame(t.Context(), current, nil)
		must(t, err)
		switch {
		case compose(t, r.messages) != fresh.Digest:
			t.Fatalf("turn %d: the messages do not compose to the state", r.turns)
		case faulty && frame.IsDelta:
			t.Fatalf("turn %d: a delta followed a fault", r.turns)
		case !faulty && frame.Miss != "" && r.turns > 1:
			t.Fatalf("turn %d: the miss %s followed no fault", r.turns, frame.Miss)
		case frame.IsDelta:
			deltas++
		}
		r.messages = append(r.messages, message{"assistant", "Holding."})
	}
	t.Logf("%d deltas, and the faults %v", deltas, happened)
	if len(happened) != len(faults) || deltas < 280 {
		t.Error("the run was too tame, or had too few deltas")
	}
}
