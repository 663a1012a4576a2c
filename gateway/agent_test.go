package gateway_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

var binary servertest.Binary

func TestMain(m *testing.M) { servertest.Main(m, &binary) }

type object = map[string]any

const providerKey, question, rules = "sk-a-providers-key", "What about the penguins?", "Keep to the limits. "

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func toJSON(value any) string { return string(must(json.Marshal(value))) }

func dig(value any, path ...any) any {
	for _, step := range path {
		if list, _ := value.([]any); len(list) > 0 {
			value = list[step.(int)]
		} else {
			fields, _ := value.(object)
			value = fields[fmt.Sprint(step)]
		}
	}
	return value
}

func fromJSON(text string) (value object) {
	_ = json.Unmarshal([]byte(text), &value)
	return value
}

// start runs a gateway whose upstream "up" is at url, with a store of its own unless the flags name one.
func start(t *testing.T, url string, flags ...string) *servertest.Process {
	return binary.Start(t, append([]string{"--http-listen=127.0.0.1:0", "--upstream=up=" + url, "--store=" + t.TempDir()}, flags...)...)
}

func startMock(t *testing.T) *mockprovider.Server {
	mock := mockprovider.Start()
	t.Cleanup(mock.Close)
	return mock
}

var client = &http.Client{Transport: &http.Transport{DisableCompression: true}}

// open takes headers as names and values in turn.
func open(method, url, body string, headers ...string) *http.Response {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("X-Api-Key", providerKey)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return must(client.Do(request))
}

func send(method, url, body string, headers ...string) (int, string) {
	response := open(method, url, body, headers...)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// stateOf is large beside what changes in it.
func stateOf(n int) string {
	var notes bytes.Buffer
	for i := range 60 {
		fmt.Fprintf(&notes, `,"note%d":"the cargo of ship %d is waiting in the harbour"`, i, i)
	}
	return fmt.Sprintf(`{"count":%d%s}`, n, &notes)
}

func tagged(thread, state string) string {
	return fmt.Sprintf(`<kernel_state thread=%q>%s</kernel_state>`, thread, state)
}

// agent knows nothing of frames. It has a base URL, and its state in a tag.
type agent struct {
	t        *testing.T
	provider prompt.Provider
	model    string
	thread   string
	via      *servertest.Process
	session  *mockprovider.Session
	headers  []string
	messages []any
	fields   object // more of the request
}

func newAgent(t *testing.T, via *servertest.Process, mock *mockprovider.Server, provider prompt.Provider, model string) *agent {
	a := &agent{t: t, provider: provider, model: model, thread: t.Name(), via: via, session: mock.Session(t.Name())}
	return a.say(question)
}

func (a *agent) fork() *agent {
	other := *a
	other.messages = nil
	_ = json.Unmarshal([]byte(toJSON(a.messages)), &other.messages)
	return &other
}

func (a *agent) say(text string) *agent {
	message := object{"role": "user", "content": text}
	switch a.provider {
	case prompt.Gemini:
		message = object{"role": "user", "parts": []any{object{"text": text}}}
	case prompt.Bedrock:
		message["content"] = []any{object{"text": text}}
	}
	a.messages = append(a.messages, message)
	return a
}

// request returns the path and the body.
func (a *agent) request(system string, streams bool) (string, string) {
	schema, path := object{"type": "object"}, ""
	body := object{"model": a.model, a.provider.History(): a.messages, "stream": streams}
	switch a.provider {
	case prompt.Anthropic:
		path, body["max_tokens"], body["system"], body["tools"] = "/v1/messages", 64, system, []any{object{"name": "quote", "input_schema": schema}}
	case prompt.OpenAIChat:
		path, body["tools"] = "/v1/chat/completions", []any{object{"type": "function", "function": object{"name": "quote"}}}
		body["messages"], body["stream_options"] = append([]any{object{"role": "system", "content": system}}, a.messages...), object{"include_usage": true}
	case prompt.OpenAIResponses:
		path, body["instructions"], body["tools"] = "/v1/responses", system, []any{object{"type": "function", "name": "quote"}}
	case prompt.Gemini:
		path = "/v1beta/models/" + a.model + map[bool]string{false: ":generateContent", true: ":streamGenerateContent?alt=sse"}[streams]
		body = object{"contents": a.messages, "systemInstruction": object{"parts": []any{object{"text": system}}},
			"tools": []any{object{"functionDeclarations": []any{object{"name": "quote"}}}}}
	case prompt.Bedrock:
		path = "/model/" + a.model + map[bool]string{false: "/converse", true: "/converse-stream"}[streams]
		body = object{"messages": a.messages, "system": []any{object{"text": system}},
			"toolConfig": object{"tools": []any{object{"toolSpec": object{"name": "quote", "inputSchema": object{"json": schema}}}}}}
	}
	for name, value := range a.fields {
		if body[name] = value; value == nil {
			delete(body, name)
		}
	}
	return path, toJSON(body)
}

func (a *agent) url(path string) string {
	return "http://" + a.via.HTTPAddr + "/proxy/up/" + strings.SplitN(a.session.URL, "/", 4)[3] + path
}

func (a *agent) post(state string, streams bool) (int, string) {
	path, body := a.request(strings.Repeat(rules, 300)+tagged(a.thread, state), streams)
	return send(http.MethodPost, a.url(path), body, a.headers...)
}

// call fails unless the provider takes the request, and its frames compose to the state.
func (a *agent) call(state string, streams bool) (response string) {
	a.t.Helper()
	status, response := a.post(state, streams)
	if status != http.StatusOK {
		a.t.Fatalf("status %d: %s", status, response)
	}
	a.expectState(state)
	return response
}

func (a *agent) expectState(state string) {
	a.t.Helper()
	want := must((&kernelframe.Session{}).Next(a.t.Context(), kernelframe.Wake{State: state})).Digest
	if entry := a.session.Last(); entry.Digest != want {
		a.t.Fatalf("the model does not see the state (%s): %q", entry.KernelError, entry.Frames)
	}
}

// turn calls the model, and goes on from its reply. It returns what the provider got.
func (a *agent) turn(n int) mockprovider.Entry {
	a.t.Helper()
	a.answer(a.call(stateOf(n), false))
	return a.session.Last()
}

// answer adds a reply, and then its tool's result or else another question.
func (a *agent) answer(text string) {
	response := fromJSON(text)
	reply := cmp.Or(dig(response, "choices", 0, "message"), dig(response, "candidates", 0, "content"))
	switch a.provider {
	case prompt.Anthropic:
		reply = object{"role": "assistant", "content": response["content"]}
	case prompt.Bedrock:
		reply = dig(response, "output", "message")
	}
	parts, _ := dig(reply, map[bool]string{false: "content", true: "parts"}[a.provider == prompt.Gemini]).([]any)
	if a.provider == prompt.OpenAIResponses {
		parts = response["output"].([]any)
		a.messages = append(a.messages, parts...)
	} else if a.messages = append(a.messages, reply); a.provider == prompt.OpenAIChat {
		parts, _ = dig(reply, "tool_calls").([]any)
	}
	var last any
	if len(parts) > 0 {
		last = parts[len(parts)-1]
	}
	var result object
	switch {
	case dig(last, "type") == "tool_use":
		result = object{"role": "user", "content": []any{object{"type": "tool_result", "tool_use_id": dig(last, "id"), "content": "7"}}}
	case dig(last, "type") == "function":
		result = object{"role": "tool", "tool_call_id": dig(last, "id"), "content": "7"}
	case dig(last, "call_id") != nil:
		result = object{"type": "function_call_output", "call_id": dig(last, "call_id"), "output": "7"}
	case dig(last, "functionCall") != nil:
		result = object{"role": "user", "parts": []any{object{"functionResponse": object{"name": "quote", "response": object{"output": "7"}}}}}
	case dig(last, "toolUse") != nil:
		result = object{"role": "user", "content": []any{object{"toolResult": object{"toolUseId": dig(last, "toolUse", "toolUseId"), "content": []any{object{"text": "7"}}}}}}
	default:
		a.say(question)
		return
	}
	a.messages = append(a.messages, result)
}

// thoughts counts the signed thinking that the provider got.
func thoughts(entry mockprovider.Entry) int { return bytes.Count(entry.Body, []byte(`"signature"`)) }

// expect takes how many frames and thoughts the provider should have got.
func (a *agent) expect(entry mockprovider.Entry, frames, signed int) {
	a.t.Helper()
	if len(entry.Frames) != frames || thoughts(entry) != signed {
		a.t.Fatalf("got %d frames and %d thoughts, want %d and %d", len(entry.Frames), thoughts(entry), frames, signed)
	}
}

// binding is a model that answers 400 if anything before its thinking has changed.
const binding = "claude-opus-5-5"
