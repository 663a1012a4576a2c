// Package turncases runs the placing and prepare cases of sdk/vectors.json, for tests, on any type of request.
package turncases

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/internal/outgoing"
	"github.com/kernelframe/kernelframe/client/internal/wire"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Vectors are the sections about turns.
type Vectors struct {
	Texts            map[string]string
	States           []json.RawMessage
	Placing, Prepare []Case
	Usage            []struct {
		Provider       string
		Usage          json.RawMessage
		Prompt, Cached int
	}
}

// Case is one of placing or of prepare.
type Case struct {
	Name, Model, Policy, Error               string
	Provider                                 client.Provider
	Options                                  map[string]bool
	Held, Same, Pane, Transient, Stale, Beta bool
	Messages, After, Then, Finally           json.RawMessage
	Request, Sent, History                   json.RawMessage

	vectors *Vectors
}

// Load reads the vectors.
func Load(t *testing.T, path string) *Vectors {
	v := &Vectors{}
	text, err := os.ReadFile(path)
	must(t, errors.Join(err, json.Unmarshal(text, v)))
	for _, cases := range [][]Case{v.Placing, v.Prepare} {
		for i := range cases {
			cases[i].vectors = v
		}
	}
	if len(v.Placing) == 0 || len(v.Prepare) == 0 || len(v.Usage) == 0 {
		t.Fatal("some vectors are missing")
	}
	return v
}

// Append runs a case of placing on messages of type M.
func Append[M any](t *testing.T, frames *client.Client, c Case) {
	r := start(t, frames, c)
	messages := decode[[]M](r, c.Messages)
	frame, err := r.Append(t.Context(), r.state, &messages, r.options...)
	if r.refused(err) {
		r.want("messages", messages, decode[[]M](r, c.Messages))
		return
	}
	r.name("FRAME", frame.Text)
	r.want("after", messages, decode[[]M](r, c.After))
	if c.Then != nil {
		messages = append(messages, decode[[]M](r, c.Then)...)
		frame, err = r.Append(t.Context(), c.vectors.States[0], &messages, r.options...)
		must(t, err)
		r.name("NEXT", frame.Text)
		r.want("finally", messages, decode[[]M](r, c.Finally))
	}
}

// Prepare runs a case of prepare on a request of type R.
func Prepare[R any](t *testing.T, frames *client.Client, c Case) {
	r := start(t, frames, c)
	request, want := decode[R](r, c.Request), decode[any](r, c.Request)
	turn, err := client.Prepare(t.Context(), r.Conversation, r.state, &request, c.Provider, r.options...)
	if !r.refused(err) {
		r.name("FRAME", turn.Frame.Text)
		r.want("sent", turn.Request, decode[R](r, c.Sent))
		r.want("transient, stale and beta", []bool{turn.Frame.Transient, turn.Stale, turn.Header.Get("anthropic-beta") == c.vectors.Texts["CLEAR_AT_BETA"]},
			[]bool{c.Transient, c.Stale, c.Beta})
		field := (&outgoing.Request{Provider: string(c.Provider)}).HistoryField()
		r.want("held", r.Check(wire.Of(turn.Request).Get(field).Slice().Interface()) == nil, !c.Stale)
		want.(wire.Object)[field] = decode[any](r, c.History)
	}
	text, err := json.Marshal(want)
	must(t, err)
	r.want("the caller's request", request, decode[R](r, text))
}

type run struct {
	*client.Conversation
	t       *testing.T
	c       Case
	state   json.RawMessage
	options []client.FrameOption
	names   []string // pairs for a strings.Replacer
}

func start(t *testing.T, frames *client.Client, c Case) *run {
	policy := map[string]pb.CachePolicy{
		"checkpointed": pb.CachePolicy_CACHE_POLICY_CHECKPOINTED, "stateless-redraw": pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW,
	}[c.Policy]
	r := &run{Conversation: frames.Conversation(client.Policy(policy)), t: t, c: c, state: c.vectors.States[1]}
	t.Cleanup(r.Close)
	legend, err := frames.Legend(t.Context())
	must(t, err)
	r.name("LEGEND", legend)
	for name, text := range c.vectors.Texts {
		r.name(name, text)
	}
	if c.Held {
		first, err := r.Frame(t.Context(), c.vectors.States[0], nil)
		must(t, err)
		r.name("FIRST", first.Text)
	}
	if c.Same {
		r.state = c.vectors.States[0]
	}
	r.options = []client.FrameOption{c.Provider, client.Model(c.Model)}
	if c.Pane {
		r.options = append(r.options, client.Pane{Title: "news", Body: "Calm."})
	}
	for name := range c.Options {
		r.options = append(r.options, map[string]client.FrameOption{
			"prefill": client.Prefill(), "allow_system": client.AllowSystem(), "allow_stale": client.AllowStale(),
		}[name])
	}
	return r
}

func (r *run) name(name, text string) {
	quoted, err := json.Marshal(text)
	must(r.t, err)
	r.names = append(r.names, "<"+name+">", string(quoted[1:len(quoted)-1]), `\u003c`+name+`\u003e`, string(quoted[1:len(quoted)-1]))
}

func decode[T any](r *run, text []byte) (value T) {
	must(r.t, json.Unmarshal([]byte(strings.NewReplacer(r.names...).Replace(string(text))), &value))
	return value
}

// refused checks that err is the case's error, and reports whether it has one.
func (r *run) refused(err error) bool {
	reason := ""
	if unsafe, ok := errors.AsType[*client.NoSafePlaceError](err); ok {
		reason = unsafe.Reason
	} else if errors.Is(err, client.ErrMessages) && strings.Contains(err.Error(), "has no result yet") {
		reason = "open_call"
	} else {
		must(r.t, err)
	}
	if reason != r.c.Error {
		r.t.Fatalf("got %v, want the error %q", err, r.c.Error)
	}
	return err != nil
}

func (r *run) want(what string, got, want any) {
	gotForm, err := wire.Of(got).Decode()
	must(r.t, err)
	if wantForm := wire.Of(want).Form(); !reflect.DeepEqual(gotForm, wantForm) {
		r.t.Errorf("%s:\n got %.40v\nwant %.40v", what, gotForm, wantForm)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
