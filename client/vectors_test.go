package client_test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/internal/history"
)

type holdingCase struct {
	Name     string
	Issued   []string
	Messages json.RawMessage
	Miss     client.Miss
}

type vectors struct {
	Texts         map[string]string
	Holding       []holdingCase
	HoldingShapes []holdingCase `json:"holding_shapes"`
	Transcript    []struct {
		Name     string
		Messages json.RawMessage
		Frames   []string
	}
	Lookalike struct{ Caught, Ignored []string }
	Append    []struct {
		Name, Adds string
		Messages   []any
	}
	Anchors []struct {
		Names  []string
		Anchor string
	}
}

func loadVectors(t *testing.T) (v vectors) {
	t.Helper()
	file, err := os.ReadFile("../sdk/vectors.json")
	must(t, err)
	must(t, json.Unmarshal(file, &v))
	expanded := string(file)
	for name, text := range v.Texts {
		quoted, err := json.Marshal(text)
		must(t, err)
		expanded = strings.ReplaceAll(expanded, "<"+name+">", string(quoted[1:len(quoted)-1]))
	}
	must(t, json.Unmarshal([]byte(expanded), &v))
	if len(v.Holding) == 0 || len(v.HoldingShapes) == 0 || len(v.Transcript) == 0 || len(v.Lookalike.Caught) == 0 || len(v.Lookalike.Ignored) == 0 || len(v.Append) == 0 || len(v.Anchors) == 0 {
		t.Fatal("some vectors are missing")
	}
	return v
}

func TestHoldingVectors(t *testing.T) {
	v := loadVectors(t)
	for _, c := range append(v.Holding, v.HoldingShapes...) {
		var ledger history.Ledger
		for _, name := range c.Issued {
			ledger.Issue(v.Texts[name])
		}
		// Decoded values are read as they are, and all others through their JSON form.
		for _, messages := range []any{new([]any), new([]json.RawMessage)} {
			must(t, json.Unmarshal(c.Messages, messages))
			list, err := history.ListOf(messages)
			must(t, err)
			for _, pass := range []string{"first", "remembered"} {
				if got := ledger.Scan(list); got != c.Miss {
					t.Errorf("%s (%T, %s): got %q, want %q", c.Name, messages, pass, got, c.Miss)
				}
			}
		}
	}
}

func TestTranscriptVectors(t *testing.T) {
	for _, c := range loadVectors(t).Transcript {
		for _, messages := range []any{new([]any), new([]json.RawMessage)} {
			must(t, json.Unmarshal(c.Messages, messages))
			list, err := history.ListOf(messages)
			must(t, err)
			if got := new(history.Ledger).Transcript(list).Blocks(); !slices.Equal(got, c.Frames) {
				t.Errorf("%s (%T): got %q, want %q", c.Name, messages, got, c.Frames)
			}
		}
	}
}

func TestLookalikeVectors(t *testing.T) {
	v := loadVectors(t)
	var ledger history.Ledger
	ledger.Issue(v.Texts["K"])
	for want, texts := range map[client.Miss][]string{history.ForeignFrame: v.Lookalike.Caught, "": v.Lookalike.Ignored} {
		for _, text := range texts {
			list, err := history.ListOf([]string{v.Texts["K"], text})
			must(t, err)
			if got := ledger.Scan(list); got != want {
				t.Errorf("%+q: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestAppendVectors(t *testing.T) {
	frames, server := serve(t)
	asked := 0.0
	for _, c := range loadVectors(t).Append {
		t.Run(c.Name, func(t *testing.T) {
			conversation, messages, want := frames.Conversation(), slices.Clone(c.Messages), c.Messages
			frame, err := conversation.Append(t.Context(), stateAt(1), &messages)
			if c.Adds == "refused" {
				wantError(t, err, client.ErrMessages, "has no result yet")
			} else {
				must(t, err)
				must(t, conversation.Check(messages))
				want = append(want, map[string]any{"string": frame.Text, "message": map[string]any{"role": "user", "content": frame.Text}}[c.Adds])
				asked++
			}
			if !reflect.DeepEqual(messages, want) {
				t.Errorf("got %v, want %v", messages, want)
			}
		})
	}
	if got := server.Metric("kernelframe_frame_duration_seconds_count"); got != asked {
		t.Errorf("%v frames were asked for, want %v", got, asked)
	}
}

func TestAnchorVectors(t *testing.T) {
	frames, _ := serve(t)
	for _, c := range loadVectors(t).Anchors {
		anchor := client.Anchor(c.Names...)
		if anchor != c.Anchor {
			t.Errorf("got %s, want %s", anchor, c.Anchor)
		}
		var state any = 42
		for _, name := range slices.Backward(c.Names) {
			state = map[string]any{name: state}
		}
		frame, err := frames.Keyframe(t.Context(), state, client.Pane{Restates: []string{anchor}})
		must(t, err)
		if !strings.HasSuffix(frame.Text, " 42\n") {
			t.Errorf("%s does not find its value in\n%s", anchor, frame.Text)
		}
	}
}
