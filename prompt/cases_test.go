package prompt_test

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/prompt"
)

// In the test data, <NAME> stands for a text of texts.json, <LEGEND> for the legend, <FIRST> for the keyframe of
// desk(0), and <FRAME> and <NEXT> for the frames that a case's calls give.

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fill(text []byte, name, value string) []byte {
	quoted := toJSON(value)
	return []byte(strings.ReplaceAll(string(text), "<"+name+">", string(quoted[1:len(quoted)-1])))
}

func load[T any](t testing.TB, name string) (value T) {
	texts, err := os.ReadFile("testdata/texts.json")
	must(t, err)
	text, err := os.ReadFile("testdata/" + name)
	must(t, err)
	for name, value := range fromJSON[map[string]string](texts) {
		text = fill(text, name, value)
	}
	first, err := new(kernelframe.Session).Next(t.Context(), kernelframe.Wake{State: desk(0)})
	must(t, err)
	text = fill(fill(text, "LEGEND", kernelframe.Legend), "FIRST", first.Text)
	must(t, json.Unmarshal(text, &value, json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true)))
	return value
}

func read(t testing.TB, c *prompt.Conversation, messages []jsontext.Value) {
	texts := make([][]byte, len(messages))
	for i, m := range messages {
		texts[i] = m
	}
	must(t, c.Read(0, texts))
}

func sameJSON(t testing.TB, what string, got, want []byte) {
	t.Helper()
	if got, want := toJSON(fromJSON[any](got)), toJSON(fromJSON[any](want)); string(got) != string(want) {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func TestTextThatLooksLikeAFrame(t *testing.T) {
	for kind, texts := range load[map[string][]string](t, "lookalikes.json") {
		for _, text := range texts {
			if prompt.LooksLikeFrame(text) != (kind == "caught") {
				t.Errorf("%q is not %s", text, kind)
			}
		}
	}
}

func TestTheFramesThatAModelHolds(t *testing.T) {
	for _, test := range load[[]struct {
		Name     string
		Messages []jsontext.Value
		Frames   []string
		Miss     prompt.Miss
	}](t, "scan.json") {
		var c prompt.Conversation
		read(t, &c, test.Messages)
		if frames, miss := c.Scan(); !slices.Equal(frames, test.Frames) || miss != test.Miss {
			t.Errorf("%s: got %q and %q, want %q and %q", test.Name, frames, miss, test.Frames, test.Miss)
		}
	}
}

// editCase is one call of append or prepare. The state is desk(1), or desk(0) if it is the Same.
type editCase struct {
	Name, Policy string
	Provider     prompt.Provider
	Placing      prompt.Placing
	Same, Pane   bool
	Messages     []jsontext.Value // for append
	Request      jsontext.Value   // for prepare

	Refusal     string           // a hazard, or open_call
	Adds, Kept  []jsontext.Value // to the end of the caller's list, or else all of it
	Sent        jsontext.Value
	Stale, Beta bool
	// Then is added to the list, append is called again with desk(0), and the list is Finally.
	Then    []jsontext.Value
	Finally jsontext.Value
}

// begin returns a conversation that has issued <FIRST>.
func (test editCase) begin(t *testing.T) (*prompt.Conversation, prompt.Call) {
	policy := map[string]kernelframe.Policy{"checkpointed": kernelframe.Checkpointed, "stateless-redraw": kernelframe.StatelessRedraw}[test.Policy]
	c := &prompt.Conversation{Options: kernelframe.Options{Policy: cmp.Or(policy, kernelframe.ConversationCached)}}
	call := prompt.Call{Wake: kernelframe.Wake{State: desk(0)}, Provider: test.Provider, Request: test.Request, Placing: test.Placing}
	_, err := c.Frame(t.Context(), call)
	must(t, err)
	if !test.Same {
		call.State = desk(1)
	}
	if test.Pane {
		call.Panes = []kernelframe.Pane{{Title: "news", Body: "Calm."}}
	}
	return c, call
}

// isRefused checks that err is the case's refusal, and reports whether there is one.
func (test editCase) isRefused(t *testing.T, err error) bool {
	got := ""
	if refusal, ok := errors.AsType[*prompt.Refusal](err); ok {
		got, err = cmp.Or(string(refusal.Hazard), "open_call"), nil
	}
	if err != nil || got != test.Refusal {
		t.Errorf("got the refusal %q and the error %v, want %q", got, err, test.Refusal)
	}
	return got != "" || err != nil
}

func (test editCase) wantKept(t *testing.T, got []byte, before []jsontext.Value, frame string) {
	if test.Kept == nil {
		test.Kept = slices.Concat(before, test.Adds)
	}
	sameJSON(t, "kept", got, fill(toJSON(test.Kept), "FRAME", frame))
}

// keptAfter applies the edits of Append.
func keptAfter(t testing.TB, turn *prompt.Turn, messages []jsontext.Value) []byte {
	_, keep, err := turn.Apply(toJSON(object{"messages": messages, "input": messages, "contents": messages}))
	must(t, err)
	return keep
}

func TestAppend(t *testing.T) {
	for _, test := range load[[]editCase](t, "append.json") {
		t.Run(test.Name, func(t *testing.T) {
			c, call := test.begin(t)
			read(t, c, test.Messages)
			turn, err := c.Append(t.Context(), call)
			if test.isRefused(t, err) {
				return
			}
			kept := keptAfter(t, turn, test.Messages)
			if test.wantKept(t, kept, test.Messages, turn.Frame.Text); test.Then == nil {
				return
			}
			messages := append(fromJSON[[]jsontext.Value](kept), test.Then...)
			read(t, c, messages)
			call.State = desk(0)
			next, err := c.Append(t.Context(), call)
			must(t, err)
			sameJSON(t, "finally", keptAfter(t, next, messages), fill(fill(test.Finally, "FRAME", turn.Frame.Text), "NEXT", next.Frame.Text))
		})
	}
}

func TestPrepare(t *testing.T) {
	for _, test := range load[[]editCase](t, "prepare.json") {
		t.Run(test.Name, func(t *testing.T) {
			c, call := test.begin(t)
			turn, err := c.Prepare(t.Context(), call)
			if test.isRefused(t, err) {
				return
			}
			sent, kept, err := turn.Apply(test.Request)
			must(t, err)
			history := test.Provider.History()
			test.wantKept(t, kept, fromJSON[[]jsontext.Value](fromJSON[map[string]jsontext.Value](test.Request)[history]), turn.Frame.Text)
			sameJSON(t, "sent", sent, fill(test.Sent, "FRAME", turn.Frame.Text))
			if turn.Stale != test.Stale || slices.Contains(turn.Betas, prompt.ClearAtBeta) != test.Beta {
				t.Errorf("stale is %t, and the betas are %q", turn.Stale, turn.Betas)
			}
			read(t, c, fromJSON[[]jsontext.Value](fromJSON[map[string]jsontext.Value](sent)[history]))
			if miss, err := c.Check(t.Context(), turn.Frame.Digest); err != nil || (miss != "") != test.Stale {
				t.Errorf("the check of what was sent gives %q and %v", miss, err)
			}
		})
	}
}
