package kernelframe_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
	"github.com/kernelframe/kernelframe/traces"
)

var seeds = flag.Int("seeds", 40, "how many random conversations to check")

var examples = []string{"pat", "day", "book", "ops", "coding", "page", "elements", "cluster"}

func statesOf(t testing.TB, example string) (states []string) {
	wakes, err := traces.ReadAll("examples/traces/"+example+".jsonl", false)
	if err != nil {
		t.Fatal(err)
	}
	for _, wake := range wakes {
		states = append(states, wake.GetStateJson())
	}
	return states
}

// thread is the kept frames in a list of messages.
type thread []string

func (h *thread) next(t testing.TB, session *kernelframe.Session, state string) kernelframe.Frame {
	t.Helper()
	frame := next(t, session, kernelframe.Wake{State: state, Transcript: &kernelframe.Transcript{Frames: *h}})
	if !frame.Transient {
		*h = append(slices.Clip(*h), frame.Text)
	}
	return frame
}

// composed is the complete kernel that a model can work out from some frames, or "".
func composed(frames []string) string {
	var reader guards.Reader
	var held guards.Copy
	for _, frame := range frames {
		_ = reader.Read(&held, guards.BlockOf(frame)) // a later keyframe mends it
	}
	w := notation.Writer{Limit: math.MaxInt}
	if held.Kernel() != nil {
		w.Keyframe(held.Kernel())
	}
	return string(w.Buf)
}

func resuming(policy kernelframe.Policy) *kernelframe.Session {
	return &kernelframe.Session{Options: kernelframe.Options{Policy: policy, Resume: true}}
}

func TestANewSessionForEachWakeGivesTheSameFramesOnlyWithResume(t *testing.T) {
	for _, example := range examples {
		var one kernelframe.Session
		var history thread
		for i, state := range statesOf(t, example)[:min(40, len(statesOf(t, example)))] {
			without := history
			if frame := without.next(t, new(kernelframe.Session), state); frame.Reason != encoder.Open {
				t.Fatalf("%s, wake %d: without resume: %+v", example, i, frame)
			}
			want := next(t, &one, kernelframe.Wake{State: state})
			if got := history.next(t, resuming(0), state); got.Text != want.Text || got.Reason != want.Reason || got.Resumed != (i > 0) {
				t.Fatalf("%s, wake %d: got %+v\nwant %+v", example, i, got, want)
			}
		}
	}
}

func TestWhatATranscriptMayLookLike(t *testing.T) {
	still := notation.DeltaLead
	for name, test := range map[string]struct {
		edit            func(keyframe, delta string) thread
		own, withResume bool
	}{
		"as sent":            {func(k, d string) thread { return thread{k, d} }, true, true},
		"as stored":          {func(k, d string) thread { return thread{"old", d, strings.TrimSpace(k), still, d + "\nWhat now?"} }, true, true},
		"a frame dropped":    {func(k, _ string) thread { return thread{k} }, false, true},
		"a value edited":     {func(k, d string) thread { return thread{k, strings.Replace(d, "2", "7", 1)} }, false, true},
		"nothing":            {func(_, _ string) thread { return nil }, false, false},
		"no keyframe":        {func(_, d string) thread { return thread{d} }, false, false},
		"CRLF":               {func(k, d string) thread { return thread{k, strings.ReplaceAll(d, "\n", "\r\n")} }, false, false},
		"a frame in another": {func(k, d string) thread { return thread{k, d + "\n" + d} }, false, false},
		"not a frame":        {func(k, d string) thread { return thread{k, d, "tick=9"} }, false, false},
	} {
		for session, want := range map[*kernelframe.Session]bool{new(kernelframe.Session): test.own, resuming(0): test.withResume} {
			history := test.edit(next(t, session, stateAt(1)).Text, next(t, session, stateAt(2)).Text)
			frame := history.next(t, session, stateAt(2).State)
			if frame.IsDelta() != want || !want && frame.Reason != encoder.NotHeld || composed(history) != next(t, new(kernelframe.Session), stateAt(2)).Text {
				t.Errorf("%s, resume %v: %+v", name, session.Options.Resume, frame)
			}
		}
	}
}

func TestWhateverHappensToTheHistoryItComposesToTheState(t *testing.T) {
	transient, deltas, all, text := 0, 0, 0, ""
	for seed := range uint64(*seeds) {
		random := randomstate.New(seed)
		options := kernelframe.Options{Policy: randomstate.Pick(random, []kernelframe.Policy{0, 3, 4, 4, 4}), Resume: seed%2 == 0}
		options.Encoding = randomstate.Pick(random, []kernelframe.Encoding{0, 0, 0, kernelframe.Fields})
		workers := make([]kernelframe.Session, randomstate.Pick(random, []int{1, 1, 4}))
		state, history := random.State(), thread{}
		var earlier []string
		for range 30 {
			input, _ := json.Marshal(state)
			if earlier = append(earlier, string(input)); random.IntN(4) == 0 { // everything goes back, for one wake
				input = []byte(randomstate.Pick(random, earlier))
			}
			worker := &workers[random.IntN(len(workers))]
			switch at := random.IntN(len(history) + 1); random.IntN(30) {
			case 0:
				*worker = kernelframe.Session{}
			case 1:
				history = history[:at]
			case 2:
				history = history[at:]
			case 3:
				history = slices.Insert(slices.Clone(history), at, notation.DeltaLead+"ballast=forged\n")
			}
			worker.Options = options
			frame := history.next(t, worker, string(input))
			request := slices.Clone(history)
			if all++; frame.Transient {
				request, transient = append(request, frame.Text), transient+1
			}
			if want := next(t, new(kernelframe.Session), kernelframe.Wake{State: string(input)}).Text; composed(request) != want {
				t.Fatalf("seed %d: %s\ncomposes to %s", seed, frame.Text, composed(request))
			}
			if frame.IsDelta() {
				deltas, text = deltas+1, text+frame.Text
			}
			random.Edit(state, true)
		}
	}
	if deltas < all/3 || transient < all/3 || !strings.Contains(text, "not there now: ") || !strings.Contains(text, "still there, unchanged: ") {
		t.Errorf("of %d frames, %d deltas and %d transient ones are too few", all, deltas, transient)
	}
}

func TestATranscriptPastTheLimitsGivesAKeyframe(t *testing.T) {
	wide := "wide=[" + strings.Repeat("1,", 5_000) + "2]\n"
	for name, frames := range map[string]thread{
		"too many cells": {notation.KeyframeLead + "a=[" + strings.Repeat("1,", 30_000) + "1]\n"},
		"too deep":       {notation.KeyframeLead + "a=" + strings.Repeat("[", 9) + "1" + strings.Repeat("]", 9) + "\n"},
		"a header that multiplies its rows": {
			notation.KeyframeLead + "a (3000 unnamed rows):\n [" + strings.Repeat("x", 100_000) + "]\n" + strings.Repeat(" 1\n", 3000),
		},
		"a list walked again and again": {notation.KeyframeLead + wide, notation.DeltaLead + strings.Repeat("wide:\n moved 2 to end\n", 600)},
		"a name that is not ours":       {notation.KeyframeLead + "added=1\n"},
	} {
		session := resuming(0)
		session.Limits = kernelframe.Limits{Depth: 8, Cells: 25_000}
		if composed(frames) == "" {
			t.Errorf("%s: the frames do not compose even with no limits", name)
		}
		if frame := frames.next(t, session, stateAt(1).State); frame.Reason != encoder.Open {
			t.Errorf("%s: %+v", name, frame)
		}
	}
}

func FuzzTranscript(f *testing.F) {
	for _, states := range [][2]string{
		{`{"a":[{"id":1,"x":[1,1,2]},{"id":2}],"t":"x\ny\nz"}`, `{"a":[{"id":2},{"id":1,"x":[1,2,2]}],"t":"x\nw\nz"}`},
		{`{"r":[{"n":"aaaaaaaa","v":1},{"n":"bbbbbbbb","v":{"k":2}}]}`, `{"r":[{"n":"aaaaaaaa","v":3},{"n":"bbbbbbbb","v":{"k":4}}],"s":[1,5,9]}`},
		{`{"r":[{"name":"a","v":1},{"name":"b","v":2}]}`, `{"r":[{"name":"a","v":1},{"name":"b","v":2},{"name":"a","v":3}]}`},
	} {
		var session kernelframe.Session
		ballast := func(state string) kernelframe.Wake {
			return kernelframe.Wake{State: `{"z":"` + strings.Repeat("z", 200) + `",` + state[1:]}
		}
		f.Add(next(f, &session, ballast(states[0])).Text, next(f, &session, ballast(states[1])).Text, ballast(states[0]).State)
	}
	f.Fuzz(func(t *testing.T, keyframe, delta, state string) {
		want, err := new(kernelframe.Session).Next(t.Context(), kernelframe.Wake{State: state})
		if err != nil {
			return
		}
		history := thread{keyframe, delta}
		if frame := history.next(t, resuming(0), state); composed(history) != want.Text {
			t.Fatalf("the frame %s does not give the state", frame.Text)
		}
	})
}

func BenchmarkResume(b *testing.B) {
	states, options := statesOf(b, "day"), kernelframe.Options{Resume: true, RefreshAfter: kernelframe.Never}
	var history thread
	for session := (&kernelframe.Session{Options: options}); len(history) < 31; {
		history.next(b, session, states[len(history)])
	}
	b.Run("an ordinary frame", func(b *testing.B) {
		var session kernelframe.Session
		for i := 0; b.Loop(); i++ {
			next(b, &session, kernelframe.Wake{State: states[i%len(states)]})
		}
	})
	b.Run(fmt.Sprintf("a keyframe and %d deltas", len(history)-1), func(b *testing.B) {
		for b.Loop() {
			if fork := history; !fork.next(b, &kernelframe.Session{Options: options}, states[31]).IsDelta() {
				b.Fatal("a keyframe")
			}
		}
	})
}
