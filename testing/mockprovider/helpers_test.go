package mockprovider_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

type object = map[string]any

const (
	messagesPath  = "/v1/messages"
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	geminiPath    = "/v1beta/models/gemini-3.1-pro-preview:generateContent"

	binding    = "claude-opus-5-5"
	notBinding = "claude-sonnet-4-6"
	allBetas   = "mid-conversation-system-clear-at-2026-08-21,thinking-binding-controls-2026-08-01,context-management-2025-06-27,message-threads-2026-08-12"
)

type caller struct {
	*mockprovider.Session
	t *testing.T
}

func newCaller(t *testing.T) caller {
	server := mockprovider.Start()
	t.Cleanup(server.Close)
	return caller{server.Session("a/test"), t}
}

type call struct {
	path, betas string
	body        object
}

// with returns the call with one more member in its body.
func (c call) with(name string, value any) call {
	c.body[name] = value
	return c
}

func (c call) withBetas() call {
	c.betas = allBetas
	return c
}

// A result is a response, with the log's entry for it.
type result struct {
	mockprovider.Entry
	header http.Header
	text   string
}

func (c caller) post(path, betas string, body any) (*http.Response, string) {
	c.t.Helper()
	encoded, err := json.Marshal(body)
	must(c.t, err)
	request, err := http.NewRequest(http.MethodPost, c.URL+path, bytes.NewReader(encoded))
	must(c.t, err)
	request.Header.Set("anthropic-beta", betas)
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	text, err := io.ReadAll(response.Body)
	must(c.t, err)
	must(c.t, response.Body.Close())
	return response, string(text)
}

func (c caller) try(request call) result {
	c.t.Helper()
	response, text := c.post(request.path, request.betas, request.body)
	log := c.Log()
	equal(c.t, log[len(log)-1].Status, response.StatusCode)
	return result{log[len(log)-1], response.Header, text}
}

func (c caller) send(request call) result {
	c.t.Helper()
	got := c.try(request)
	if got.Status != http.StatusOK {
		c.t.Fatalf("status %d: %s", got.Status, got.text)
	}
	return got
}

func (r result) rule() string {
	if r.Refusal == nil {
		return ""
	}
	return r.Refusal.Rule
}

// at returns the value at a path of names and indexes in the response.
func (r result) at(path ...any) (value any) {
	if err := json.Unmarshal([]byte(r.text), &value); err != nil {
		panic(err)
	}
	for _, step := range path {
		if i, isIndex := step.(int); isIndex {
			value = value.([]any)[i]
		} else {
			value = value.(object)[step.(string)]
		}
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal compares values as they print, since JSON's numbers are all floats.
func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func claude(model string, messages ...any) call {
	return call{path: messagesPath, body: object{"model": model, "max_tokens": 100, "messages": messages}}
}

func chat(model string, messages ...any) call {
	return call{path: chatPath, body: object{"model": model, "messages": messages}}
}

func responses(model string, input ...any) call {
	return call{path: responsesPath, body: object{"model": model, "input": input}}
}

func gemini(contents ...any) call { return call{path: geminiPath, body: object{"contents": contents}} }

func bedrock(model string, messages ...any) call {
	tools := object{"tools": []any{object{"toolSpec": object{"name": "f"}}}}
	return call{path: "/model/" + model + "/converse", body: object{"messages": messages, "toolConfig": tools}}
}

func says(role string, content any) object   { return object{"role": role, "content": content} }
func turn(role string, parts ...any) object  { return says(role, parts) }
func parts(role string, parts ...any) object { return object{"role": role, "parts": parts} }
func text(words string) object               { return object{"type": "text", "text": words} }
func plain(words string) object              { return object{"text": words} }

func clearing(content any) object {
	return object{"role": "system", "content": content, "clear_at": "next_user_message"}
}

func marked(words, ttl string) object {
	return object{"type": "text", "text": words, "cache_control": object{"type": "ephemeral", "ttl": ttl}}
}

func breakpoint(words string) object {
	return object{"type": "text", "text": words, "prompt_cache_breakpoint": object{"mode": "explicit"}}
}

// words returns a text of so many tokens.
func words(tokens int) string { return strings.Repeat(" word", tokens) }

var (
	hi, ok     = says("user", "hi"), says("assistant", "ok")
	automatic  = object{"type": "ephemeral"}
	cachePoint = object{"cachePoint": object{"type": "default"}}

	toolUse    = object{"type": "tool_use", "id": "a", "name": "f", "input": object{}}
	toolResult = object{"type": "tool_result", "tool_use_id": "a", "content": "1"}
	chatCall   = object{"role": "assistant", "reasoning_content": "hm", "tool_calls": []any{
		object{"id": "a", "type": "function", "function": object{"name": "f", "arguments": "{}"}},
	}}
	chatResult = object{"role": "tool", "tool_call_id": "a", "content": "1"}

	hourPoint          = object{"cachePoint": object{"type": "default", "ttl": "1h"}}
	resultMarkedOnPart = object{"role": "tool", "tool_call_id": "a", "content": []any{marked("1", "5m")}}
	resultMarkedWhole  = object{"role": "tool", "tool_call_id": "a", "content": "1", "cache_control": automatic}
)
