package encoder_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

// neverKept makes keeping so dear that every delta is transient.
var neverKept = kernelframe.Options{Policy: kernelframe.Checkpointed, Prices: &kernelframe.Prices{Write: 1e9}}

// framesOf returns the frames of some states. A guard's trip fails the test.
func framesOf(t *testing.T, options kernelframe.Options, states ...string) (frames []kernelframe.Frame) {
	t.Helper()
	var draft string
	encoder.Sabotage(t, func(text []byte) []byte { draft = cmp.Or(draft, string(text)); return text })
	session := kernelframe.Session{Options: options}
	for i, state := range states {
		draft = ""
		frame, err := session.Next(t.Context(), kernelframe.Wake{State: state})
		if err != nil || len(frame.Trips) > 0 {
			t.Fatalf("state %d: error %v, trips %v, for the draft\n%.3000s", i, err, frame.Trips, draft)
		}
		frames = append(frames, frame)
	}
	return frames
}

// The guards refuse a false note, and a change to a row that has gone, as they do a wrong value.
func TestNoGuardTripsUnderAnyPolicy(t *testing.T) {
	policies := []kernelframe.Options{
		{}, neverKept, {Policy: kernelframe.Checkpointed}, neverKept,
		{Policy: kernelframe.Conversation}, {Policy: kernelframe.StatelessRedraw}, {Policy: kernelframe.Checkpointed, Encoding: kernelframe.Fields},
	}
	var text strings.Builder
	for seed := range uint64(*seeds) * 3 {
		random := randomstate.New(seed)
		crowd := random.Crowd()
		state, edit := crowd.State(), crowd.Edit
		if seed%5 == 0 {
			state, edit = random.State(), func(state map[string]any) { random.Edit(state, true) }
		}
		var states []string
		for range 12 {
			states = append(states, marshal(t, state))
			if random.IntN(3) == 0 { // go on from an earlier state
				state = unmarshal(t, states[random.IntN(len(states))*random.IntN(2)])
			}
			edit(state)
		}
		t.Run("", func(t *testing.T) {
			for _, frame := range framesOf(t, policies[int(seed)%len(policies)], states...) {
				text.WriteString(frame.Text)
			}
		})
	}
	for _, form := range []string{"not there now: row where ", "still there, unchanged: row where ", "still there, unchanged: \"", "[where a", "removed: {"} {
		if !strings.Contains(text.String(), form) {
			t.Errorf("no delta used %q", form)
		}
	}
	for _, retired := range []string{"removed first row", " last row: ", "new order: ", "added before ", " up to but not ", `" below `, "first line", "last line"} {
		if strings.Contains(text.String(), retired) {
			t.Errorf("a delta used %q, which is no longer written", retired)
		}
	}
}

func TestADeltaAfterTransientOnesSaysNothingFalse(t *testing.T) {
	const words = `"words":"enough words for an edit to be shorter than the list"`
	rows := func(rows ...string) string { return `[{` + strings.Join(rows, `,`+words+`},{`) + `,` + words + `}]` }
	for name, test := range map[string]struct{ kept, shown, now, want string }{
		"a row that has gone, while its twin stays": {
			rows(`"s":"todo"`, `"s":1`, `"s":"todo"`, `"s":2`, `"s":3`), rows(`"s":"doing"`, `"s":1`, `"s":"todo"`, `"s":2`, `"s":3`), rows(`"s":1`, `"s":"todo"`, `"s":2`, `"s":3`),
			"a (now 4 rows):\n removed at start: {s=todo words=\"enough words for an edit to be shorter than the list\"}\n not there now: row where s=doing\n",
		},
		"a member that is back with another value": {
			`{"running":{"at":1}}`, `{"waiting":{"why":2}}`, `{"running":{"at":3}}`, "a: running.at=3\n not there now: waiting\n",
		},
		"a named row that was moved, and has changed": {
			`[{"id":"A","x":1},{"id":"B","x":1}]`, `[{"id":"B","x":1},{"id":"A","x":1}]`, `[{"id":"A","x":1},{"id":"B","x":2}]`, "a.B.x=2\n",
		},
		"an unnamed row that was moved, and is still changed": {
			rows(`"n":1,"x":0`, `"n":2`, `"n":3`), rows(`"n":2`, `"n":3`, `"n":1,"x":5`), rows(`"n":1,"x":5`, `"n":2`, `"n":3`), "a:\n where n=1: x=5\n",
		},
		"a row that went, with a value that a kept row had": {
			rows(`"n":1,"title":"todo"`, `"n":2,"title":"x"`), rows(`"n":1,"title":"todo"`, `"n":2,"title":"x"`, `"n":3,"title":"todo"`), rows(`"n":1,"title":"done"`, `"n":2,"title":"x"`),
			"a:\n where n=1: title=done\n not there now: row where n=3\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			state := func(a string) string { return withBallast(t, `{"a":`+a+`}`) }
			frames := framesOf(t, neverKept, state(test.kept), state(test.shown), state(test.now))
			if _, got, _ := strings.Cut(frames[2].Text, "\n"); got != test.want {
				t.Errorf("got\n%swant\n%s", got, test.want)
			}
		})
	}
}
