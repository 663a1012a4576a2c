package mockprovider

import (
	"fmt"
	"net/http"
	"strings"
)

func readChat(r *request, body field, _ *store) {
	r.stream = body.get("stream").value == true
	r.streamsUsage = body.get("stream_options").get("include_usage").value == true
	r.noTools = body.get("tool_choice").value == "none"
	r.forcedTool = body.get("tool_choice").peek("function").get("name").stringOr("")
	if keepsReasoning(r, body) {
		r.context = "all_turns"
	}
	readEffort(r, body)
	readCacheOptions(r, body)
	for _, t := range body.get("tools").list() {
		r.addTool(t, t.get("function", "custom").get("name").string(), t.get("function").get("parameters"))
		r.preamble[len(r.preamble)-1].marker = cacheControl(r, t)
	}
	for _, m := range body.get("messages").filledList() {
		r.messages = append(r.messages, chatMessage(r, m))
	}
	if r.traits.claude && r.traits.noLateSystem {
		hoistSystem(r)
	}
}

func readEffort(r *request, body field) {
	effort := body.get("reasoning_effort")
	off := effort.value == "none"
	switch {
	case r.traits.claude:
		r.thinks = body.get("thinking").get("type").stringOr("disabled") != "disabled"
		r.thinks = r.thinks || effort.isSet() && !off || body.get("reasoning").isSet()
	case off && r.traits.alwaysReasons:
		effort.refuse("reasoning_effort_unsupported", "this model does not support 'none'")
	// From 5.6 on, which is where breakpoints begin too, the effort that is left unset counts as well.
	case r.traits.toolsBarEffort && len(body.get("tools").list()) > 0 && !off && (effort.isSet() || r.traits.cache == breakpoints):
		effort.refuse("tools_with_reasoning", "function tools need /v1/responses, or reasoning_effort 'none'")
	}
}

func chatMessage(r *request, m field) message {
	read := message{role: openAIRole(m.get("role").oneOf(system, "developer", user, assistant, tool)), path: m.path()}
	content := m.get("content")
	content.need(content.isSet() || read.role == assistant, "field required")
	if m.get("prompt_cache_breakpoint").isSet() {
		m.refuse("cache_marker_misplaced", "a breakpoint belongs on a content part")
	}
	if read.role == tool {
		read.blocks = []block{openAIResult(r, m.get("tool_call_id"), content)}
		read.blocks[0].marker = toolMessageMarker(r, m, read.blocks[0].marker)
		return read
	}
	read.blocks = chatReasoning(r, m)
	if words, ok := content.value.(string); ok && read.role == assistant && !r.traits.claude && strings.HasPrefix(words, "<think>") {
		thought, rest, _ := strings.Cut(strings.TrimPrefix(words, "<think>"), "</think>")
		read.blocks = append(read.blocks, block{kind: reasoning, text: strings.TrimSpace(thought), path: content.path()})
		content.value = strings.TrimSpace(rest)
	}
	read.blocks = append(read.blocks, openAIBlocks(r, content, "text", "image_url", "input_audio", "file", "refusal")...)
	if marker := cacheControl(r, m); marker != "" && content.isString() && len(read.blocks) > 0 {
		read.blocks[len(read.blocks)-1].marker = marker
	}
	for _, call := range m.get("tool_calls").list() {
		function := call.get("function", "custom")
		read.blocks = append(read.blocks, block{
			kind: toolCall, id: call.get("id").string(), name: function.get("name").string(),
			text: sortedJSON(function.get("arguments", "input").string()), path: call.path(),
		})
	}
	return read
}

func writeChat(w http.ResponseWriter, r *request, a answer) {
	said, finish := object{"role": assistant, "content": nil}, "stop"
	var calls, streamedCalls []object
	for _, b := range a.blocks {
		switch b.kind {
		case reasoning:
			said = with(said, spelledReasoning(r, b))
		case toolCall:
			call := object{"id": b.id, "type": "function", "function": object{"name": b.name, "arguments": b.text}}
			streamedCalls = append(streamedCalls, with(call, object{"index": len(calls)}))
			calls, finish = append(calls, call), "tool_calls"
		default:
			said["content"] = b.text
		}
	}
	usage := chatUsage(r, a.bill)
	head := object{"id": fmt.Sprintf("chatcmpl-%06d", a.serial), "object": "chat.completion", "created": createdAt, "model": answeredAs(r)}
	if r.traits.host == Ollama {
		head["system_fingerprint"] = "fp_ollama"
	}
	if !r.stream {
		if calls != nil {
			said["tool_calls"] = calls
		}
		writeJSON(w, http.StatusOK, with(head, object{"choices": []object{{"index": 0, "message": said, "finish_reason": finish}}, "usage": usage}))
		return
	}
	head["object"] = "chat.completion.chunk"
	send := func(delta object, finish any) {
		writeData(w, toJSON(with(head, object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})))
	}
	send(said, nil)
	for _, call := range streamedCalls {
		send(object{"tool_calls": []object{call}}, nil)
	}
	send(object{}, finish)
	if r.streamsUsage {
		writeData(w, toJSON(with(head, object{"choices": []object{}, "usage": usage})))
	}
	writeData(w, "[DONE]")
}
