package mockprovider_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

func TestWithNoScriptItCallsAToolOnce(t *testing.T) {
	c := newCaller(t)
	tools := []any{object{"type": "function", "function": object{"name": "weather", "parameters": object{
		"required": []string{"days"}, "properties": object{"days": object{"type": "integer"}, "city": object{"type": "string"}},
	}}}}
	got := c.send(chat("gpt-5.2", hi).with("tools", tools))
	equal(t, got.at("choices", 0, "message", "tool_calls", 0, "function"), object{"name": "weather", "arguments": `{"days":1}`})
	equal(t, c.send(chat("gpt-5.2", hi, chatCall, chatResult, hi).with("tools", tools)).at("choices", 0, "message", "content"), "Noted.")
}

func TestScriptAndLogOverHTTP(t *testing.T) {
	c := newCaller(t)
	response, _ := c.post("/mock/script", "", object{"replies": []object{{"status": 529}, {"text_tokens": 300}, {"tool_calls": []object{{}, {}}}}})
	equal(t, response.StatusCode, 200)
	equal(t, c.try(claude(notBinding)).Status, 400)
	equal(t, c.try(claude(notBinding, hi)).at("error", "type"), "overloaded_error")
	equal(t, c.send(claude(notBinding, hi)).at("usage", "output_tokens"), 300)
	equal(t, c.send(claude(notBinding, hi)).at("content", 1, "type"), "tool_use")

	var log []mockprovider.Entry
	_, body := c.post("/mock/log", "", nil)
	must(t, json.Unmarshal([]byte(body), &log))
	equal(t, len(log), 4)
	equal(t, log[1:], c.Log()[1:])
	_, body = c.post("/another/mock/log", "", nil)
	equal(t, body, "[]")

	for _, bad := range []object{{"txt": "a"}, {"server_tool": "soon"}, {"status": 7}} {
		response, _ = c.post("/mock/script", "", object{"replies": []object{bad}})
		equal(t, response.StatusCode, 400)
	}
}

func TestAPausedTurnGoesOn(t *testing.T) {
	c := newCaller(t)
	c.Script(mockprovider.Reply{ServerTool: "paused"})
	got := c.send(claude(binding, hi))
	equal(t, got.at("stop_reason"), "pause_turn")
	paused := says("assistant", got.at("content"))
	got = c.send(claude(binding, hi, paused))
	equal(t, got.at("content", 0, "type"), "web_search_tool_result")
	c.send(claude(binding, hi, paused, says("assistant", got.at("content")), hi))
}

func TestOtherProvidersServerToolsCanBeSentBack(t *testing.T) {
	c := newCaller(t)
	c.Script(mockprovider.Reply{ServerTool: "web_search"}, mockprovider.Reply{}, mockprovider.Reply{ServerTool: "code_execution"})
	got := c.send(responses("gpt-5.6", hi))
	equal(t, got.at("output", 1, "type"), "web_search_call")
	equal(t, c.send(responses("gpt-5.6", hi, got.at("output", 0), got.at("output", 1), got.at("output", 2), hi)).DroppedReasoning, 0)
	ask := parts("user", plain("hi"))
	got = c.send(gemini(ask))
	equal(t, got.at("candidates", 0, "content", "parts", 2, "codeExecutionResult", "output"), 4)
	c.send(gemini(ask, got.at("candidates", 0, "content"), ask))
}

func TestCompactKeepsTheUsersWordsAndSumsUpTheRest(t *testing.T) {
	c := newCaller(t)
	compact := func(request call) result {
		request.path += "/compact"
		return c.try(request)
	}
	stored := c.send(responses("gpt-5.6", hi)).at("id")
	for _, request := range []call{responses("gpt-5.6", hi, ok), responses("gpt-5.6").with("previous_response_id", stored)} {
		c.Script(mockprovider.Reply{Compaction: "Quiet."})
		got := compact(request)
		equal(t, got.at("output", 0, "content", 0, "text"), "hi")
		equal(t, got.at("output", 1, "encrypted_content"), "Quiet.")
	}
	foreign := object{"type": "compaction", "encrypted_content": "Quiet.", "provider_data": object{}}
	equal(t, compact(responses("gpt-5.6", hi, foreign)).rule(), "malformed")
}

func TestStreamsCarryTheWholeAnswer(t *testing.T) {
	c, streamed := newCaller(t), gemini(parts("user", plain("hi")))
	streamed.path = strings.Replace(geminiPath, ":generateContent", ":streamGenerateContent?alt=sse", 1)
	for inOrder, request := range map[string]call{
		`message_start.*signature_delta.*Sure.*input_json_delta.*"stop_reason":"tool_use".*message_stop`: claude(binding, hi).with("stream", true),
		`Sure.*lookup.*"finish_reason":"tool_calls".*prompt_tokens.*\[DONE\]`:                            chat("gpt-5.2", hi).with("stream", true).with("stream_options", object{"include_usage": true}),
		`response.created.*encrypted_content.*Sure.*arguments.delta.*response.completed.*input_tokens`:   responses("gpt-5.2", hi).with("stream", true),
		`^data: .*Sure.*thoughtSignature.*usageMetadata`:                                                 streamed,
	} {
		c.Script(mockprovider.Reply{Text: "Sure", ToolCalls: callsTool.ToolCalls})
		got := c.send(request)
		equal(t, got.header.Get("Content-Type"), "text/event-stream")
		if !regexp.MustCompile("(?s)" + inOrder).MatchString(got.text) {
			t.Errorf("no %s in:\n%s", inOrder, got.text)
		}
	}
}
