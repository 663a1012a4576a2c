package encoder_test

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/traces/compose"
)

var seeds = flag.Int("seeds", 80, "how many random conversations to check")

// talk is one conversation, with a reader of its own that sees nothing but the text.
type talk struct {
	wake         encoder.Wake
	conversation encoder.Conversation
	builder      kernel.Builder
	shape        kernel.Shape
	workspace    encoder.Workspace
	reader       guards.Reader
	held         guards.Copy
}

func newTalk(wake encoder.Wake) *talk {
	wake.MaxBytes = math.MaxInt
	return &talk{wake: wake}
}

func (c *talk) encode(state string) (frame encoder.Frame, err error) {
	if c.wake.Kernel, err = c.builder.FromJSON(state, &c.shape, kernel.DefaultLimits); err != nil {
		return frame, err
	}
	return c.conversation.Next(context.Background(), &c.workspace, c.wake)
}

func (c *talk) next(t testing.TB, state string) encoder.Frame {
	t.Helper()
	var draft string
	encoder.Sabotage(t, func(text []byte) []byte { draft = cmp.Or(draft, string(text)); return text })
	frame, err := c.encode(state)
	if fork := c.held; err == nil {
		before := notation.Clone(cmp.Or(fork.Kernel(), &notation.Node{}))
		if err = c.reader.Read(&c.held, frame.Text); fork.Kernel() != nil && !notation.Equal(fork.Kernel(), &before) {
			t.Fatalf("reading wrote to the earlier tree:\n%.3000s", frame.Text)
		}
	}
	if err != nil || len(frame.Trips) > 0 {
		t.Fatalf("error %v, trips %v, for the draft\n%.3000s", err, frame.Trips, draft)
	}
	if err := compose.SameState(c.held.Kernel(), &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: state}}); err != nil {
		t.Fatalf("the frames do not rebuild %.3000s: %v", state, err)
	}
	return frame
}

func (c *talk) composed() string {
	w := notation.Writer{Limit: math.MaxInt}
	w.Keyframe(c.held.Kernel())
	return string(w.Buf)
}

func marshal(t testing.TB, state any) string {
	text, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func unmarshal(t testing.TB, text string) (state map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&state); err != nil {
		t.Fatal(err)
	}
	return state
}

func TestRandomEditsComposeToTheKeyframe(t *testing.T) {
	var text strings.Builder
	deltas := map[encoder.Encoding]int{}
	const wakes = 20
	for seed := range uint64(*seeds) {
		random := randomstate.New(seed)
		state := random.State()
		redraw := newTalk(encoder.Wake{Stateless: true})
		talks := []*talk{newTalk(encoder.Wake{Encoding: encoder.Fields}), newTalk(encoder.Wake{Encoding: encoder.Compact})}
		for range wakes {
			input := marshal(t, state)
			keyframe := redraw.next(t, input)
			if !guards.IsKeyframe(keyframe.Text) {
				t.Fatalf("seed %d: a stateless reader got %s", seed, keyframe.Text)
			}
			for _, c := range talks {
				frame := c.next(t, input)
				if c.composed() != keyframe.Text || frame.Digest != keyframe.Digest {
					t.Fatalf("seed %d: %s\ncomposes to %s\nnot %s", seed, frame.Text, c.composed(), keyframe.Text)
				}
				if frame.Reason == encoder.NoReason {
					deltas[c.wake.Encoding]++
					text.WriteString(frame.Text)
				}
			}
			random.Edit(state, random.IntN(3) > 0)
		}
	}
	if deltas[encoder.Compact] < *seeds*wakes*85/100 || deltas[encoder.Fields] < *seeds*wakes/10 {
		t.Errorf("too few deltas for the test to mean much: %v", deltas)
	}
	for _, form := range []string{
		"added:", "added at start:", "added at end:", "added after ", "removed:", "removed at start:", "removed at end:",
		"removed after ", "changed ", " to start\n", " to end\n", " to after ", "no longer reported:", "replaced ", " (now ", "\n [",
		"added in sorted order:", " where ", "[where ", " (old): ", " (new)", "removed row where ", "added after row where ", "moved row where ",
		" unnamed rows):\n", "\n>\"", ", CRLF", "\"... through ", "changed the words \"",
	} {
		if !strings.Contains(text.String(), form) {
			t.Errorf("no delta used %q", form)
		}
	}
}

func TestTableRowsThatLookLikeSomethingElse(t *testing.T) {
	for _, state := range []string{
		`"p":[{"id":"A","a":@,"b":@,"legs":[{"id":"x","px":@}]},{"id":"B","a":@,"b":@,"legs":[{"id":"x","px":@}]}]`,
		`"q":{"new":{"last":"order:@","n":@},"paid":{"last":"order:@","n":@}}`,
		`"no":{"a":"longer@","b":@},"changed":{"a":"longer@","b":@}`,
	} {
		c := newTalk(encoder.Wake{Encoding: encoder.Compact})
		c.next(t, withBallast(t, "{"+strings.ReplaceAll(state, "@", "1")+"}"))
		if frame := c.next(t, withBallast(t, "{"+strings.ReplaceAll(state, "@", "2")+"}")); frame.Reason != encoder.NoReason {
			t.Errorf("%s gives a keyframe", state)
		}
	}
}

func TestTablesThatCouldBeMistaken(t *testing.T) {
	for name, states := range map[string][2]string{
		"one row's column is a field that picks another": {
			`[{"a":9,"b":1,"c":1,@},{"a":6,"b":2,"c":3,@},{"a":6,"b":3,"c":[1],@},{"b":3,@}]`,
			`[{"a":9,"b":7,"c":7,@},{"a":6,"b":2,"c":3,@},{"a":6,"b":3,"c":[],@},{"b":3,@}]`,
		},
		"a row starts as a note does": {
			`{"came":{"a":1,"b":1},"back":{"a":1,"b":1}}`, `{"came":{"a":"and","b":"went:1"},"back":{"a":"as","b":"before:1"}}`,
		},
		"a row starts as an end does": {
			`[{"k":"first","a":1,"b":1,@},{"k":"last","a":1,"b":1,@}]`, `[{"k":"first","a":"row:1","b":2,@},{"k":"last","a":"row:1","b":2,@}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTalk(encoder.Wake{Encoding: encoder.Compact})
			for i, state := range states {
				state = strings.ReplaceAll(state, "@", `"words":"enough words for an edit to be shorter than the list"`)
				if frame := c.next(t, withBallast(t, `{"r":`+state+`}`)); i > 0 && frame.Reason != encoder.NoReason {
					t.Errorf("got %s", frame.Text)
				}
			}
		})
	}
}

func FuzzDelta(f *testing.F) {
	f.Add(`{"a":[{"id":1,"x":[1,1,2]},{"id":2}],"b":{"c":1}}`, `{"a":[{"id":2},{"id":1,"x":[1,2,2]}],"d":[{"e":{"f":1}}]}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		ballast := `,"ballast":"` + strings.Repeat("b", 500) + `"}`
		for _, encoding := range []encoder.Encoding{encoder.Fields, encoder.Compact} {
			c := newTalk(encoder.Wake{Encoding: encoding})
			for _, state := range []string{before, after, before} {
				state = `{"state":` + state + ballast
				if _, err := c.builder.FromJSON(state, &kernel.Shape{}, kernel.DefaultLimits); err == nil {
					c.next(t, state)
				}
			}
		}
	})
}

// The guards' own look-up is the judge: a trip fails the test.
func TestRandomAnchorsAreRestatedTruly(t *testing.T) {
	for seed := range uint64(*seeds) {
		random, c := randomstate.New(seed), newTalk(encoder.Wake{Encoding: encoder.Compact})
		state := marshal(t, random.State())
		c.next(t, state)
		for range 20 {
			var anchor notation.Anchor
			for node := c.held.Kernel(); len(anchor) == 0 || random.IntN(4) > 0; {
				name := notation.Name(randomstate.Pick(random, []string{random.Text(), "id", "name", "metadata", "1"}))
				if len(node.Members) > 0 && random.IntN(4) > 0 {
					node = &node.Members[random.IntN(len(node.Members))]
					name = cmp.Or(node.Name, notation.Name(notation.Unquote(node.Text)))
				}
				anchor = append(anchor, name)
			}
			c.wake.Panes = []guards.Pane{{Title: random.Text(), Body: random.Document(), Restates: []notation.Anchor{anchor}}}
			c.next(t, state)
		}
	}
}
