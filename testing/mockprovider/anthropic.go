package mockprovider

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

func readAnthropic(r *request, body field, stored *store) {
	if betas := body.get("anthropic_beta"); betas.isSet() { // as Bedrock takes them
		r.betas = betas.json()
	}
	readThread(r, body, stored)
	body.get("max_tokens").need(body.get("max_tokens").isSet(), "field required")
	body.get("betas").need(!body.get("betas").isSet(), "extra inputs are not permitted: betas go in the anthropic-beta header")
	r.stream = body.get("stream").value == true
	r.autoMarker = lifetime(body.get("cache_control"), "ephemeral")
	r.noTools = body.get("tool_choice").get("type").value == "none"
	r.forcedTool = body.get("tool_choice").get("name").stringOr("")
	readThinking(r, body)
	for _, t := range body.get("tools").list() {
		name := ""
		if t.get("input_schema").isSet() {
			name = t.get("name").string()
		}
		r.addTool(t, name, t.get("input_schema"))
		r.preamble[len(r.preamble)-1].marker = lifetime(t.get("cache_control"), "ephemeral")
	}
	if prompt := body.get("system"); prompt.value != "" {
		r.preamble = append(r.preamble, anthropicBlocks(prompt, system)...)
	}
	all := body.get("messages").list()
	body.get("messages").need(len(all) > 0 || r.continues != nil, "must not be empty")
	for i, m := range all {
		m.only("role", "content", "clear_at", "output_config")
		role := m.get("role").oneOf(user, assistant, system)
		read := message{role: role, path: m.path()}
		if clearAt := m.get("clear_at"); clearAt.isSet() {
			clearAt.need(role == system, "only permitted on system messages")
			read.clears = clearAt.oneOf("next_user_message", "never") != "never"
		}
		read.blocks = anthropicBlocks(m.get("content"), role)
		mayBeEmpty := m.get("output_config").isSet() || role == assistant && i == len(all)-1
		m.get("content").need(len(read.blocks) > 0 || mayBeEmpty, "must not be empty")
		r.messages = append(r.messages, read)
	}
}

// readThinking reads Claude's thinking options, which Bedrock passes on too.
func readThinking(r *request, options field) {
	thinking, management := options.get("thinking"), options.get("context_management")
	r.thinks = thinking.get("type").stringOr("disabled") != "disabled"
	binding := thinking.get("block_binding")
	binding.needBeta(r, bindingBeta)
	r.dropsUnbound = binding.get("prefix_mismatch_behavior").value == "drop_block"
	for _, edit := range management.get("edits").list() {
		if edit.get("type").value != "clear_thinking_20251015" {
			continue
		}
		edit.needBeta(r, editingBeta)
		edit.need(r.thinks || r.traits.reasons, "requires thinking to be enabled")
		if keep := edit.get("keep"); keep.value == "all" || keep.peek("type").value == "all" {
			r.context = "all_turns"
		}
	}
}

func anthropicBlocks(content field, role string) []block {
	if content.isString() {
		return []block{{kind: text, text: content.filledString(), path: content.path()}}
	}
	var blocks []block
	for _, part := range content.list() {
		inner := takeInnerMarkers(part)
		b := anthropicBlock(part, role)
		b.path, b.marker, b.inner = part.path(), lifetime(part.get("cache_control"), "ephemeral"), inner
		blocks = append(blocks, b)
	}
	return blocks
}

// takeInnerMarkers takes the markers off the parts inside a document or a search result, where they count too.
func takeInnerMarkers(part field) (markers []string) {
	for _, content := range []field{part.peek("content"), part.peek("source").peek("content")} {
		if _, isList := content.value.([]any); !isList {
			continue
		}
		for _, inner := range content.list() {
			markers = append(markers, takeInnerMarkers(inner)...)
			if marker := inner.peek("cache_control"); marker.isSet() {
				if part.peek("type").value == "tool_result" {
					marker.refuse("cache_marker_misplaced", "cache_control may not be specified within `tool_result.content`")
				}
				markers = append(markers, lifetime(marker, "ephemeral"))
				delete(inner.value.(object), "cache_control")
			}
		}
	}
	return markers
}

func anthropicBlock(part field, role string) block {
	onlyFor := func(want string) { part.need(role == want, "only permitted in "+want+" messages") }
	switch name := part.get("type").string(); {
	case name == "text":
		part.only("type", "text", "cache_control", "citations")
		return block{kind: text, text: part.get("text").filledString()}
	case name == "thinking":
		onlyFor(assistant)
		return block{kind: reasoning, text: part.get("thinking").string(), signature: part.get("signature").string()}
	case name == "tool_use", name == "server_tool_use", name == "mcp_tool_use":
		onlyFor(assistant)
		part.get("input").keys()
		b := block{kind: serverCall, id: part.get("id").string(), name: part.get("name").string(), text: part.get("input").json()}
		if name == "tool_use" {
			b.kind = toolCall
		}
		return b
	case name == "tool_result":
		onlyFor(user)
		return block{kind: toolResult, id: part.get("tool_use_id").string(), text: part.get("content").allText()}
	case strings.HasSuffix(name, "_tool_result"):
		return block{kind: serverResult, id: part.get("tool_use_id").string(), text: part.get("content").json()}
	case name == "compaction":
		return block{kind: compaction, text: part.get("content").stringOr("")}
	}
	part.get("type").oneOf("image", "document", "search_result", "redacted_thinking", "container_upload", "tool_addition", "tool_removal")
	return block{kind: other, text: part.without("cache_control").json()}
}

func messageID(a answer) string { return fmt.Sprintf("msg_%06d", a.serial) }

func writtenByLifetime(bill Bill) object {
	return object{"ephemeral_5m_input_tokens": bill.Written - bill.Written1h, "ephemeral_1h_input_tokens": bill.Written1h}
}

func writeAnthropic(w http.ResponseWriter, r *request, a answer) {
	content := []object{}
	for _, b := range a.blocks {
		part, _, _ := anthropicPart(b)
		content = append(content, part)
	}
	stop := object{"stop_reason": "end_turn", "stop_sequence": nil}
	if a.paused {
		stop["stop_reason"] = "pause_turn"
	} else if a.has(toolCall) {
		stop["stop_reason"] = "tool_use"
	}
	usage := object{
		"input_tokens": a.bill.Uncached, "output_tokens": a.bill.Output,
		"cache_read_input_tokens": a.bill.Read, "cache_creation_input_tokens": a.bill.Written,
		"cache_creation": writtenByLifetime(a.bill),
	}
	head := object{
		"id": messageID(a), "type": "message", "role": assistant, "model": answeredAs(r),
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": usage,
	}
	var dropped []object
	for _, path := range slices.Sorted(maps.Keys(a.unbound)) {
		dropped = append(dropped, object{"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"})
		head["input_transformations"] = dropped
	}
	if !r.stream {
		writeJSON(w, http.StatusOK, with(head, with(stop, object{"content": content})))
		return
	}
	writeEvent(w, "message_start", object{"message": with(head, object{"usage": with(usage, object{"output_tokens": 0})})})
	for i, b := range a.blocks {
		part, blank, deltas := anthropicPart(b)
		writeEvent(w, "content_block_start", object{"index": i, "content_block": with(part, blank)})
		for _, delta := range deltas {
			writeEvent(w, "content_block_delta", object{"index": i, "delta": delta})
		}
		writeEvent(w, "content_block_stop", object{"index": i})
	}
	delete(usage, "cache_creation")
	writeEvent(w, "message_delta", object{"delta": stop, "usage": usage})
	writeEvent(w, "message_stop", object{})
}

// anthropicPart returns a block, the members that it starts without when it is streamed, and the deltas that fill them in.
func anthropicPart(b block) (part, blank object, deltas []object) {
	switch b.kind {
	case reasoning:
		return object{"type": "thinking", "thinking": b.text, "signature": b.signature}, object{"thinking": "", "signature": ""},
			[]object{{"type": "thinking_delta", "thinking": b.text}, {"type": "signature_delta", "signature": b.signature}}
	case toolCall, serverCall:
		name := map[kind]string{toolCall: "tool_use", serverCall: "server_tool_use"}[b.kind]
		return object{"type": name, "id": b.id, "name": b.name, "input": json.RawMessage(b.text)}, object{"input": object{}},
			[]object{{"type": "input_json_delta", "partial_json": b.text}}
	case serverResult:
		return object{"type": "web_search_tool_result", "tool_use_id": b.id, "content": []object{
			{"type": "web_search_result", "url": "https://example.com/", "title": "News", "encrypted_content": "bmV3cw==", "page_age": nil},
		}}, nil, nil
	case compaction:
		return object{"type": "compaction", "content": b.text}, object{"content": nil}, []object{{"type": "compaction_delta", "content": b.text}}
	}
	return object{"type": "text", "text": b.text}, object{"text": ""}, []object{{"type": "text_delta", "text": b.text}}
}
