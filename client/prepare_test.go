package client_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

type object = map[string]any

var instructions = strings.Repeat("Trade with care. ", 400) // long enough to be cached

func jsonOf(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

func TestNoSafePlaceLeavesTheMessagesUnlessStaleIsAllowed(t *testing.T) {
	frames, _ := serve(t, client.WithLogger(slog.New(slog.DiscardHandler)))
	const input = `{"z":12345678901234567890,"a":1}`
	conversation, request := frames.Conversation(), object{"model": "claude-sonnet-4-6", "system": instructions, "messages": []json.RawMessage{
		[]byte(`{"role":"user","content":"News?"}`),
		[]byte(`{"role":"assistant","content":[{"type":"server_tool_use","id":"s1","input":` + input + `}]}`),
	}}
	before := jsonOf(t, request)
	_, err := client.Prepare(t.Context(), conversation, stateAt(1), &request, client.Anthropic)
	if refusal, ok := errors.AsType[*client.NoSafePlaceError](err); !ok || refusal.Reason != "server_tool" || !errors.Is(err, client.ErrMessages) {
		t.Fatalf("got %v", err)
	}
	turn, err := client.Prepare(t.Context(), conversation, stateAt(1), &request, client.Anthropic, client.AllowStale())
	must(t, err)
	wantError(t, conversation.Check(turn.Request["messages"]), client.ErrNotHeld, "gave no frame")
	// A marker changes nothing else in its message: neither digits nor the order of keys.
	if sent := jsonOf(t, turn.Request["messages"]); !turn.Stale || !strings.Contains(sent, input) || !strings.Contains(sent, "cache_control") || jsonOf(t, request) != before {
		t.Errorf("got %s", sent)
	}
}

func TestPrepareWithTheCallersOwnTypes(t *testing.T) {
	frames, _ := serve(t)
	for markers, options := range map[bool][]client.FrameOption{true: nil, false: {client.NoMarkers()}} {
		request := object{"model": "claude-sonnet-4-6", "system": instructions, "messages": []message{{"user", "hi"}}}
		turn, err := client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &request, client.Anthropic, options...)
		must(t, err)
		kept, sent := request["messages"].([]message), jsonOf(t, turn.Request["messages"])
		if len(kept) != 2 || kept[0].Content != turn.Frame.Text || strings.Contains(sent, "cache_control") != markers {
			t.Errorf("kept %v and sent %s", kept, sent)
		}
	}

	narrow := struct {
		Messages []message `json:"messages"`
	}{}
	_, err := client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &narrow, client.Anthropic)
	if wantError(t, err, client.ErrMessages, "cache markers"); len(narrow.Messages) > 0 {
		t.Errorf("a failed call left %v", narrow.Messages)
	}
	_, err = client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &object{"input": "hi"}, client.OpenAIResponses)
	wantError(t, err, client.ErrMessages, "needs a list")
	_, err = client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &narrow, "openai")
	wantError(t, err, client.ErrMessages, "provider")
}

func TestCredentialsInARequestNeverReachTheServer(t *testing.T) {
	var seen strings.Builder
	frames, _ := serve(t, onRequest(func(r *pb.PromptStreamRequest) { seen.WriteString(r.GetRequestJson()) }))
	request := object{"model": "gemini-2.5-pro", "contents": []any{}, "api_key": "hunter2", "config": object{"http_options": object{"headers": object{"a": "hunter2"}}}}
	request["mcp_servers"] = []object{{"name": "desk", "authorization_token": "hunter2"}}
	request["tools"] = []object{{"type": "mcp", "authorization": "hunter2", "headers": object{"X-Key": "hunter2"}}}
	turn, err := client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &request, client.Gemini)
	must(t, err)
	if strings.Contains(seen.String(), "hunter2") || !strings.Contains(seen.String(), "gemini") || strings.Count(jsonOf(t, turn.Request), "hunter2") != 5 {
		t.Errorf("the server saw %s", &seen)
	}
}

func TestEachTurnIsObservedOnceAndWithoutItsContent(t *testing.T) {
	var planned, priced []string
	frames, _ := serve(t, onRequest(func(r *pb.PromptStreamRequest) {
		if r.GetAction() == pb.Action_ACTION_PREPARE {
			planned = append(planned, r.GetResponseJson())
		}
		for _, observation := range r.GetObservations() {
			priced = append(priced, observation.GetResponseJson())
		}
	}))
	if none, err := frames.Savings(t.Context()); err != nil || !strings.HasPrefix(none.String(), "No turn") {
		t.Errorf("got %v, %v", none, err)
	}
	conversation, request := frames.Conversation(), object{"model": "gpt-4o", "messages": []any{}}
	prepare := func() *client.Turn[object] {
		turn, err := client.Prepare(t.Context(), conversation, stateAt(len(planned)), &request, client.OpenAIChat)
		must(t, err)
		return turn
	}
	first := prepare()
	first.Observe(nil)
	first.Observe(object{"id": "a", "choices": "private", "usage": object{"prompt_tokens": 1000}})
	first.Observe(object{"prompt_tokens": 1})
	late, third := prepare(), prepare()
	late.Observe(`{"prompt_tokens":2000}`)
	last := prepare()
	third.Observe(object{"prompt_tokens": 3000})
	if savings, err := frames.Savings(t.Context()); err != nil || savings.Turns != 3 || savings.Billed != 6000 {
		t.Errorf("got %#v, %v", savings, err)
	}
	last.Observe(object{"prompt_tokens": 4000})
	frames.Close()
	const response = `{"id":"a","usage":{"prompt_tokens":1000}}`
	if strings.Join(planned, "|") != "|"+response+"||" || len(priced) != 4 || priced[0] != response {
		t.Errorf("planned from %q, and priced %q", planned, priced)
	}
}

func TestSavingsWaitForObservationsThatAreOnTheirWay(t *testing.T) {
	answered, release := make(chan struct{}), make(chan struct{})
	frames, _ := serve(t, onResponse(func(response *pb.PromptStreamResponse) {
		if response.GetSavings().GetTurns() == 1 {
			close(answered)
			<-release
		}
	}))
	conversation, request := frames.Conversation(), object{"model": "gpt-4o", "messages": []any{}}
	turn, err := client.Prepare(t.Context(), conversation, stateAt(0), &request, client.OpenAIChat)
	must(t, err)
	turn.Observe(object{"prompt_tokens": 1000})
	var carrier sync.WaitGroup
	defer carrier.Wait()
	carrier.Go(func() { _, _ = conversation.Frame(t.Context(), stateAt(1), nil) })
	<-answered
	time.AfterFunc(20*time.Millisecond, func() { close(release) })
	if savings, err := frames.Savings(t.Context()); err != nil || savings.Turns != 1 {
		t.Errorf("got %#v, %v", savings, err)
	}
}

func TestSavingsPrintAsASentence(t *testing.T) {
	for want, savings := range map[string]client.Savings{
		"Over 120 turns the input cost 41% less than with the state as JSON (182,340 against 309,100 price-weighted tokens).": {182340.2, 309100, 120},
		"Over 1 turn the input cost 10% more than with the state as JSON (110 against 100 price-weighted tokens).":            {110, 100, 1},
	} {
		if savings.String() != want {
			t.Errorf("got %s", savings)
		}
	}
}
