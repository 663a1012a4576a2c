package kernelframe_test

import (
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// neverKeep makes keeping so dear that every frame after the first is transient.
func neverKeep() *kernelframe.Session {
	return &kernelframe.Session{Options: kernelframe.Options{Policy: kernelframe.Checkpointed, Resume: true, Prices: &kernelframe.Prices{Write: 1e9}}}
}

func withStill(member string) string {
	return `{"still":"` + strings.Repeat("word ", 200) + `","a":` + member + `}`
}

// A reply may have quoted the second state, from a frame that is gone.
func TestAFrameStatesWhatHasGoneBack(t *testing.T) {
	const rows, ids = `{"task":"read the failing test","done":true},{"task":"write the changelog","done":false}`, `100100,100200,100300,100400,100500,100600`
	const text = `the first line of the plan\nthe second line of the plan\nthe third line of the plan`
	long := strings.Repeat("a long note ", 20)
	for _, test := range []struct{ kept, shown, want string }{
		{`{"x":5,"y":1}`, `{"x":7,"y":1}`, "a.x=5\n"},
		{`{"x":5}`, `{"x":5,"y":1}`, "a:\n not there now: y\n"},
		{`[{"id":"A"}]`, `[{"id":"A"},{"id":"B"}]`, "a:\n not there now: B\n"},
		{`[{"id":"A"},{"id":"B"}]`, `[{"id":"A"}]`, "a:\n still there, unchanged: B\n"},
		{`[{"id":"A"},{"id":"B"}]`, `[{"id":"B"},{"id":"A"}]`, "a:\n still there, unchanged: B\n"},
		{`[{"id":1},{"id":2},{"id":3},{"id":4}]`, `[{"id":2},{"id":1},{"id":4},{"id":3}]`, "a:\n still there, unchanged: 2, 4\n"},
		{`[]`, `[{"id":"A"}]`, "a=[]\n"},
		{`[` + ids + `]`, `[` + ids + `,100700]`, "a:\n not there now: 100700\n"},
		{`[` + rows + `]`, `[` + strings.Replace(rows, "false", "true", 1) + `]`, "a:\n where task=\"write the changelog\": done=false\n"},
		{`[` + rows + `]`, `[` + rows + `,{"task":"tag","done":true}]`, "a:\n not there now: row where task=tag\n"},
		{`"` + text + `"`, `"` + strings.Replace(text, "second", "2nd", 1) + `"`, "a:\n not there now: \"the 2nd line of the plan\"\n still there, unchanged: \"the second line of\"...\n"},
		{`"` + strings.Repeat(text, 3) + `"`, `null`, "still there, unchanged: a\n"},
		{`"` + long + ` on Monday"`, `"` + long + ` on Friday"`, "still there, unchanged: a\n"},
		{`["` + long + ` on Monday"]`, `["` + long + ` on Friday"]`, "still there, unchanged: a\n"},
	} {
		session, history := neverKeep(), thread{}
		history.next(t, session, withStill(test.kept))
		history.next(t, session, withStill(test.shown))
		for range 2 { // the frame that says so is gone too by the next wake
			if frame := history.next(t, session, withStill(test.kept)); frame.Text != notation.DeltaLead+test.want || !frame.Transient {
				t.Errorf("%s, after %s:\n%s", test.kept, test.shown, frame.Text)
			}
		}
	}
}

func TestWhatStandsStillIsKeptAndWhatMovesIsNot(t *testing.T) {
	kept := func(prices *kernelframe.Prices, state func(wake int) string) int {
		session, history := &kernelframe.Session{Options: kernelframe.Options{Policy: kernelframe.Checkpointed, Prices: prices}}, thread{}
		for wake := range 40 {
			history.next(t, session, withStill(state(wake)))
		}
		return len(history) - 1
	}
	once := func(wake int) string { return `"` + strings.Repeat("a long note ", 20*min(wake, 1)) + `"` }
	always := func(wake int) string { return strings.Repeat("1", 1+wake%9) }
	if once, always, dear := kept(nil, once), kept(nil, always), kept(&kernelframe.Prices{Read: 1, Write: 2}, always); once != 1 || always != 0 || dear != 0 {
		t.Errorf("kept %d deltas of a note that changed once, and %d and %d of a number that always does", once, always, dear)
	}
	if free := kept(&kernelframe.Prices{Write: 1}, always); free != 39 {
		t.Errorf("kept %d deltas where the cache is free", free)
	}
}

func TestAKeptFrameThatNeverArrivesIsNotTakenAsRead(t *testing.T) {
	session, history := resuming(kernelframe.Checkpointed), thread{}
	history.next(t, session, withStill(`{"x":5,"note":""}`))
	history.next(t, session, withStill(`{"x":7,"note":""}`))
	state := withStill(`{"x":5,"note":"` + strings.Repeat("long ", 50) + `"}`)
	for lost := history; len(lost) == 1; {
		lost.next(t, session, state)
	}
	if frame := history.next(t, session, state); !strings.Contains(frame.Text, "x=5") || !frame.IsDelta() {
		t.Errorf("got %s", frame.Text)
	}
}
