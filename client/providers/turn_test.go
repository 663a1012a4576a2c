package providers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/internal/outgoing"
	"github.com/kernelframe/kernelframe/client/internal/wire"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv("AWS_BEARER_TOKEN_BEDROCK") // the one setting that Bedrock's client reads from the environment
	m.Run()
}

// turn is one call of the model.
type turn struct {
	Do     action
	State  int
	Hosted bool // the reply uses a server tool

	// Where the frame has no safe place, the agent goes on stale, or else with the state that the model has.
	AllowStale bool
	HeldState  int
}

type outcome struct {
	NoPlace, Stale, IsDelta bool
	Calls, Prompt, Cached   int
}

// agent keeps a history in some SDK's types.
type agent interface {
	take(*client.Conversation, route, turn) outcome
	save() json.RawMessage
	load(json.RawMessage)
}

func by[R, M any](connect func(testing.TB, string, string) sdk[R, M]) func(testing.TB, string, string) agent {
	return func(t testing.TB, url, model string) agent {
		a := &sdkAgent[R, M]{sdk: connect(t, url, model), t: t}
		a.history = a.messages(&a.request)
		a.start = len(*a.history)
		return a
	}
}

type sdkAgent[R, M any] struct {
	sdk[R, M]
	t       testing.TB
	history *[]M
	start   int // how many messages the instructions take
	asked   int // how many there were before the last reply
	open    []call
}

func (a *sdkAgent[R, M]) take(conversation *client.Conversation, r route, next turn) (got outcome) {
	a.act(conversation, r, next)
	request, frame, _, err := a.place(conversation, r, next.State)
	if _, got.NoPlace = errors.AsType[*client.NoSafePlaceError](err); got.NoPlace && next.AllowStale {
		request, frame, got.Stale, err = a.place(conversation, r, next.State, client.AllowStale())
	} else if got.NoPlace {
		request, frame, got.Stale, err = a.place(conversation, r, next.HeldState)
	}
	must(a.t, err)
	reply, calls, usage := a.send(request)
	if next.Hosted && a.serverTool != nil {
		reply = a.serverTool(reply)
	}
	a.asked, a.open, *a.history = len(*a.history), calls, append(*a.history, reply...)
	got.IsDelta, got.Calls = frame.IsDelta, len(calls)
	got.Prompt, got.Cached = outgoing.ReadUsage(string(a.provider), wire.Of(usage))
	return got
}

// act does what comes before the frame.
func (a *sdkAgent[R, M]) act(conversation *client.Conversation, r route, next turn) {
	if next.Do == approve {
		a.wantOpenCall(conversation, r, next.State, nil)
		a.wantOpenCall(conversation, r, next.State, a.results(a.open[:1]))
		for i := range a.open {
			a.open[i].Denied = i > 0
		}
	}
	if len(a.open) > 0 {
		*a.history = append(*a.history, a.results(a.open)...)
	}
	switch next.Do {
	case say:
		*a.history = append(*a.history, a.say(fmt.Sprint("Question ", next.State)))
	case approveHosted:
		*a.history = append(*a.history, a.serverApproval...)
	case regenerate:
		*a.history = (*a.history)[:a.asked]
	case summarise:
		*a.history = append((*a.history)[:a.start], a.say("Summary: you held."))
	}
}

// wantOpenCall wants a frame refused, and the history left alone, while some results are still missing.
func (a *sdkAgent[R, M]) wantOpenCall(conversation *client.Conversation, r route, state int, results []M) {
	before := *a.history
	*a.history = slices.Concat(before, results)
	_, _, _, err := a.place(conversation, r, state)
	if !errors.Is(err, client.ErrMessages) || !strings.Contains(err.Error(), "no result yet") || !reflect.DeepEqual(*a.history, slices.Concat(before, results)) {
		a.t.Fatalf("while a call waits for approval, got %v", err)
	}
	*a.history = before
}

// place puts the frame for a state in the request, and returns what to send.
func (a *sdkAgent[R, M]) place(conversation *client.Conversation, r route, state int, options ...client.FrameOption) (_ R, _ *client.Frame, stale bool, _ error) {
	if r.allowSystem {
		options = append(options, client.AllowSystem())
	}
	if r.appends {
		frame, err := conversation.Append(a.t.Context(), stateAt(state), a.history, options...)
		return a.request, frame, conversation.Check(*a.history) != nil, err
	}
	prepared, err := client.Prepare(a.t.Context(), conversation, stateAt(state), &a.request, a.provider, options...)
	if err != nil {
		return a.request, nil, false, err
	}
	return prepared.Request, prepared.Frame, prepared.Stale, nil
}

type savedAgent[M any] struct {
	Messages []M
	Asked    int
	Open     []call
}

func (a *sdkAgent[R, M]) save() json.RawMessage {
	text, err := json.Marshal(savedAgent[any]{each(*a.history, func(message M) any {
		if a.encode != nil {
			return a.encode(message)
		}
		return message
	}), a.asked, a.open})
	must(a.t, err)
	return text
}

func (a *sdkAgent[R, M]) load(text json.RawMessage) {
	var saved savedAgent[json.RawMessage]
	must(a.t, json.Unmarshal(text, &saved))
	a.asked, a.open = saved.Asked, saved.Open
	*a.history = each(saved.Messages, func(text json.RawMessage) (message M) {
		if a.decode != nil {
			return a.decode(text)
		}
		must(a.t, json.Unmarshal(text, &message))
		return message
	})
}

// life is how long the agent's memory lasts.
type life string

const (
	oneConversation      life = "one conversation"
	conversationEachTurn life = "a conversation for each turn"
	processEachTurn      life = "a process for each turn"
)

// setup is all that a process needs to take part in a cell of the grid.
type setup struct {
	Route     int
	Policy    pb.CachePolicy
	Addr, URL string
}

// handover goes to the process that takes a turn, and comes back with the outcome and the new history.
type handover struct {
	Setup   setup
	Turn    turn
	History json.RawMessage
	Outcome outcome
}

// start returns the way to take each turn.
func (l life) start(t *testing.T, frames *client.Client, s setup) func(turn) outcome {
	route := routes[s.Route]
	agent := route.connect(t, s.URL, route.model)
	h := handover{Setup: s, History: agent.save()}
	conversation := frames.Conversation(client.Policy(s.Policy))
	t.Cleanup(conversation.Close)
	return func(next turn) outcome {
		switch h.Turn = next; l {
		case oneConversation:
			return agent.take(conversation, route, next)
		case conversationEachTurn:
			h.take(t, frames)
		case processEachTurn:
			h.takeInNewProcess(t)
		}
		return h.Outcome
	}
}

// take takes the turn with no memory but the history.
func (h *handover) take(t *testing.T, frames *client.Client) {
	route := routes[h.Setup.Route]
	agent, conversation := route.connect(t, h.Setup.URL, route.model), frames.Conversation(client.Policy(h.Setup.Policy), client.Resume())
	defer conversation.Close()
	agent.load(h.History)
	h.Outcome = agent.take(conversation, route, h.Turn)
	h.History = agent.save()
}

const childVariable = "KERNELFRAME_TEST_TURN"

func (h *handover) takeInNewProcess(t *testing.T) {
	input, err := json.Marshal(h)
	must(t, err)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestOneTurnOfAnotherProcess$")
	child.Env, child.Stdin = append(os.Environ(), childVariable+"=1", "GORACE=atexit_sleep_ms=0"), bytes.NewReader(input)
	output, err := child.CombinedOutput()
	if err != nil || json.NewDecoder(bytes.NewReader(output)).Decode(h) != nil {
		t.Fatalf("the turn's process: %v\n%s", err, output)
	}
}

func TestOneTurnOfAnotherProcess(t *testing.T) {
	if os.Getenv(childVariable) == "" {
		t.Skip("TestGrid runs this")
	}
	var h handover
	must(t, json.NewDecoder(os.Stdin).Decode(&h))
	h.take(t, dial(t, h.Setup.Addr))
	must(t, json.NewEncoder(os.Stdout).Encode(h))
}
