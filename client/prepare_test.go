package client_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/internal/outgoing"
	"github.com/kernelframe/kernelframe/client/internal/turncases"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

type object = map[string]any

func TestPlacingVectors(t *testing.T) {
	frames, _ := serve(t, client.WithLogger(slog.New(slog.DiscardHandler)))
	for _, c := range turncases.Load(t, "../sdk/vectors.json").Placing {
		t.Run(c.Name, func(t *testing.T) { turncases.Append[any](t, frames, c) })
		t.Run(c.Name+" as text", func(t *testing.T) { turncases.Append[json.RawMessage](t, frames, c) })
	}
}

func TestPrepareVectors(t *testing.T) {
	frames, _ := serve(t, client.WithLogger(slog.New(slog.DiscardHandler)))
	for _, c := range turncases.Load(t, "../sdk/vectors.json").Prepare {
		t.Run(c.Name, func(t *testing.T) { turncases.Prepare[object](t, frames, c) })
	}
}

func TestUsageVectors(t *testing.T) {
	for _, c := range turncases.Load(t, "../sdk/vectors.json").Usage {
		if prompt, cached := outgoing.ReadUsage(c.Provider, wire.Of(c.Usage)); prompt != c.Prompt || cached != c.Cached {
			t.Errorf("%s: got %d and %d, want %d and %d", c.Usage, prompt, cached, c.Prompt, c.Cached)
		}
	}
}

func TestNoDeltaBuildsOnAFrameThatWasNotPlaced(t *testing.T) {
	frames, _ := serve(t, client.WithLogger(slog.New(slog.DiscardHandler)))
	for _, resume := range [][]client.StreamOption{nil, {client.Resume()}} {
		for _, allowed := range [][]client.FrameOption{nil, {client.AllowStale()}} {
			conversation, messages := frames.Conversation(resume...), []any{}
			_, err := conversation.Append(t.Context(), stateAt(1), &messages)
			must(t, err)
			messages = append(messages, object{"role": "assistant", "content": []any{object{"type": "server_tool_use", "id": "s1"}}})
			if _, err = conversation.Append(t.Context(), stateAt(2), &messages, allowed...); allowed == nil {
				wantError(t, err, client.ErrMessages, "AllowStale")
			}
			wantError(t, conversation.Check(messages), client.ErrNotHeld, "")
			messages = append(messages, object{"role": "assistant", "content": []any{object{"type": "web_search_tool_result", "tool_use_id": "s1"}}})
			frame, err := conversation.Append(t.Context(), stateAt(2), &messages)
			must(t, err)
			if !strings.Contains(frame.Text, "turn=2") || frame.IsDelta != (resume != nil) {
				t.Errorf("got %+v", frame)
			}
		}
	}
}

func TestARefreshInALoopNeedsNoPlace(t *testing.T) {
	frames, _ := serve(t)
	conversation, messages := frames.Conversation(client.RefreshAfter(1)), []any{}
	for turn := range 2 {
		_, err := conversation.Append(t.Context(), stateAt(turn), &messages)
		must(t, err)
	}
	messages = append(messages, object{"role": "assistant", "content": []any{object{"type": "server_tool_use", "id": "s1"}}})
	for range 3 {
		_, err := conversation.Append(t.Context(), stateAt(1), &messages)
		must(t, errors.Join(err, conversation.Check(messages)))
	}
}

func TestObserve(t *testing.T) {
	var log bytes.Buffer
	frames, _ := serve(t, client.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	conversation, request, turns := frames.Conversation(), object{"model": "llama3.3", "messages": []message{}}, 0
	take := func(prompt, cached int) *client.Frame {
		turns++
		turn, err := client.Prepare(t.Context(), conversation, stateAt(turns), &request, client.OpenAIChat)
		must(t, err)
		turn.Observe(object{"prompt_tokens": prompt, "prompt_tokens_details": object{"cached_tokens": cached}})
		return turn.Frame
	}
	for _, cached := range []int{0, 0, 0, 4000, 0, 0, 0} {
		take(5000, cached)
	}
	if take(0, 0); log.Len() > 0 {
		t.Fatalf("warned too soon: %s", &log)
	}
	take(5000, 0)
	take(5000, 0)
	if before, after := take(5, 0), take(5, 0); !before.IsDelta || after.IsDelta || !after.Transient {
		t.Errorf("around a short prompt, got %+v and %+v", before, after)
	}
	if strings.Count(log.String(), "cause=cache_missed") != 1 || strings.Count(log.String(), "cause=short_prompt") != 1 {
		t.Errorf("want each warning once, got %s", &log)
	}
}

func TestPrepareKeepsTheBytesOfAMarkedMessage(t *testing.T) {
	frames, _ := serve(t, client.WithLogger(slog.New(slog.DiscardHandler)))
	const input = `{"z":12345678901234567890,"a":1}`
	request := object{"messages": []json.RawMessage{[]byte(`{"role":"assistant","content":[{"type":"server_tool_use","id":"s1","input":` + input + `}]}`)}}
	turn, err := client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &request, client.Anthropic, client.AllowStale())
	must(t, err)
	sent, err := json.Marshal(turn.Request["messages"])
	must(t, err)
	if !bytes.Contains(sent, []byte(input)) || !bytes.Contains(sent, []byte("cache_control")) {
		t.Errorf("got %s", sent)
	}
}

func TestPrepareWithTheCallersOwnTypes(t *testing.T) {
	frames, _ := serve(t)
	request := object{"messages": []message{{"user", "hi"}}}
	turn, err := client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &request, client.Anthropic)
	must(t, err)
	sent, err := json.Marshal(turn.Request["messages"])
	must(t, err)
	if kept := request["messages"].([]message); len(kept) != 2 || !bytes.Contains(sent, []byte("cache_control")) {
		t.Errorf("kept %v and sent %s", kept, sent)
	}

	narrow := struct {
		Messages []message `json:"messages"`
	}{}
	_, err = client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &narrow, client.Anthropic)
	if wantError(t, err, client.ErrMessages, "cache markers"); len(narrow.Messages) > 0 {
		t.Errorf("a failed call left %v", narrow.Messages)
	}
	_, err = client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &object{"input": "hi"}, client.OpenAIResponses)
	wantError(t, err, client.ErrMessages, `a list in "input"`)
	_, err = client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &request, "openai")
	wantError(t, err, client.ErrMessages, "unknown provider")
}

func TestPrepareAGeminiRESTBody(t *testing.T) {
	frames, _ := serve(t)
	turn, err := client.Prepare(t.Context(), frames.Conversation(), stateAt(1), &object{"contents": []any{}}, client.Gemini)
	must(t, err)
	if parts := wire.Of(turn.Request).Get("systemInstruction").Get("parts").Items(); len(parts) != 1 || len(turn.Request) != 2 {
		t.Errorf("got %v", turn.Request)
	}
}

func TestACallThatIsListedTwiceNeedsOneResult(t *testing.T) {
	frames, _ := serve(t)
	messages := []any{object{"role": "assistant", "tool_calls": []any{object{"id": "t1"}}, "content": []any{object{"type": "tool_use", "id": "t1"}}}}
	_, err := frames.Conversation().Append(t.Context(), stateAt(1), &messages)
	wantError(t, err, client.ErrMessages, "no result yet")
	messages = append(messages, object{"role": "tool", "tool_call_id": "t1", "content": "4.83"})
	_, err = frames.Conversation().Append(t.Context(), stateAt(1), &messages)
	must(t, err)
}

func TestReasoningInALoopNeedsTheModelsName(t *testing.T) {
	frames, _ := serve(t)
	messages := []any{
		object{"role": "assistant", "tool_calls": []any{object{"id": "t1"}}, "reasoning_content": "Hm."},
		object{"role": "tool", "tool_call_id": "t1", "content": "4.83"},
	}
	_, err := frames.Conversation().Append(t.Context(), stateAt(1), &messages)
	wantError(t, err, client.ErrMessages, "client.Model")
	_, err = frames.Conversation().Append(t.Context(), stateAt(1), &messages, client.Model("deepseek-v4"))
	must(t, err)
}
