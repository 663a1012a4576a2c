package encoder_test

import (
	"context"
	"encoding/json"
	"flag"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
	"github.com/kernelframe/kernelframe/kernel"
)

var seeds = flag.Int("seeds", 150, "how many random conversations to check")

// talk is one conversation, with a reader of its own that sees nothing but the text.
type talk struct {
	wake         encoder.Wake
	conversation encoder.Conversation
	builder      kernel.Builder
	workspace    encoder.Workspace
	reader       guards.Reader
	held         guards.Copy
}

func newTalk(wake encoder.Wake) *talk {
	wake.MaxBytes = math.MaxInt
	return &talk{wake: wake}
}

func (c *talk) encode(state string) (frame encoder.Frame, err error) {
	if c.wake.Kernel, err = c.builder.FromJSON(state, &kernel.Shape{}, kernel.DefaultLimits); err != nil {
		return frame, err
	}
	return c.conversation.Next(context.Background(), &c.workspace, c.wake)
}

func (c *talk) next(t testing.TB, state string) encoder.Frame {
	t.Helper()
	frame, err := c.encode(state)
	if err == nil {
		err = c.reader.Read(&c.held, frame.Text)
	}
	if err != nil || len(frame.Trips) > 0 {
		t.Fatalf("error %v, trips %v, for %s", err, frame.Trips, state)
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

// normal applies the documented equivalences: "5" is 5, and [], {} and "none" are alike.
func normal(value any) any {
	switch v := value.(type) {
	case json.Number:
		return string(v)
	case map[string]any:
		object := map[string]any{}
		for key, member := range v {
			object[key] = normal(member)
		}
		return noneIfEmpty(object, len(v))
	case []any:
		var list []any
		for _, member := range v {
			list = append(list, normal(member))
		}
		return noneIfEmpty(list, len(v))
	}
	return value
}

func noneIfEmpty(value any, size int) any {
	if size == 0 {
		return "none"
	}
	return value
}

// meaning turns a kernel back into a state, in normal form.
func meaning(n *notation.Node) any {
	if n.Kind == notation.Scalar {
		if literal, is := map[string]any{"true": true, "false": false, "null": nil}[n.Text]; is {
			return literal
		}
		return notation.Unquote(n.Text)
	}
	object, list := map[string]any{}, []any{}
	for i := range n.Members {
		name, member := notation.Unquote(n.Members[i].Name), meaning(&n.Members[i])
		if n.Kind == notation.Rows {
			field, _ := notation.ParseAnchor(n.Text)
			member = withID(member, field, name)
		}
		object[name], list = member, append(list, member)
	}
	if n.Kind == notation.Object {
		return noneIfEmpty(object, len(object))
	}
	return list
}

func withID(holder any, field notation.Anchor, id string) any {
	if len(field) == 0 {
		return id
	}
	object, is := holder.(map[string]any)
	if !is {
		object = map[string]any{}
	}
	key := notation.Unquote(field[0])
	object[key] = withID(object[key], field[1:], id)
	return object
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
			if got := meaning(redraw.held.Kernel()); !guards.IsKeyframe(keyframe.Text) || !reflect.DeepEqual(got, normal(state)) {
				t.Fatalf("seed %d: %s\nreads back as %s\nfrom %s", seed, input, marshal(t, got), keyframe.Text)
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
	if deltas[encoder.Compact] < *seeds*wakes*85/100 || deltas[encoder.Fields] < *seeds*wakes/5 {
		t.Errorf("too few deltas for the test to mean much: %v", deltas)
	}
	for _, form := range []string{
		"added:", "added at start:", "added at end:", "added after ", "removed:", "removed at start:", "removed at end:",
		"removed after ", "changed ", "moved to start:", "moved after ", "new order:", "no longer reported:", "replaced ", " (now ", "\n [",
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
