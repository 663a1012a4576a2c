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
	if template := body.get("chat_template_kwargs"); template.get("preserve_thinking").value == true || template.get("clear_thinking").value == false {
		r.context = "all_turns"
	}
	readCacheOptions(r, body)
	for _, t := range body.get("tools").list() {
		r.addTool(t, t.get("function", "custom").get("name").string(), t.get("function").get("parameters"))
	}
	for _, m := range body.get("messages").filledList() {
		r.messages = append(r.messages, chatMessage(m))
	}
}

func chatMessage(m field) message {
	read := message{role: openAIRole(m.get("role").oneOf(system, "developer", user, assistant, tool)), path: m.path}
	content := m.get("content")
	content.need(content.isSet() || read.role == assistant, "field required")
	if m.get("prompt_cache_breakpoint").isSet() {
		m.refuse("cache_marker_misplaced", "a breakpoint belongs on a content part")
	}
	if read.role == tool {
		read.blocks = []block{openAIResult(m.get("tool_call_id"), content)}
		return read
	}
	if thought := m.get("reasoning_content", "reasoning"); thought.stringOr("") != "" {
		read.blocks = append(read.blocks, block{kind: reasoning, text: thought.string(), path: thought.path})
	}
	if words, ok := content.value.(string); ok && read.role == assistant && strings.HasPrefix(words, "<think>") {
		thought, rest, _ := strings.Cut(strings.TrimPrefix(words, "<think>"), "</think>")
		read.blocks = append(read.blocks, block{kind: reasoning, text: strings.TrimSpace(thought), path: content.path})
		content.value = strings.TrimSpace(rest)
	}
	read.blocks = append(read.blocks, openAIBlocks(content, "text", "image_url", "input_audio", "file", "refusal")...)
	for _, call := range m.get("tool_calls").list() {
		function := call.get("function", "custom")
		read.blocks = append(read.blocks, block{
			kind: toolCall, id: call.get("id").string(), name: function.get("name").string(),
			text: sortedJSON(function.get("arguments", "input").string()), path: call.path,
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
			said["reasoning_content"] = b.text
		case toolCall:
			call := object{"id": b.id, "type": "function", "function": object{"name": b.name, "arguments": b.text}}
			streamedCalls = append(streamedCalls, with(call, object{"index": len(calls)}))
			calls, finish = append(calls, call), "tool_calls"
		default:
			said["content"] = b.text
		}
	}
	usage := object{"prompt_tokens": a.bill.Input, "completion_tokens": a.bill.Output, "total_tokens": a.bill.Input + a.bill.Output}
	if r.traits.cache != noCache {
		usage["prompt_tokens_details"] = object{"cached_tokens": a.bill.Read, "cache_write_tokens": a.bill.Written}
	}
	head := object{"id": fmt.Sprintf("chatcmpl-%06d", a.serial), "object": "chat.completion", "created": createdAt, "model": r.model}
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
