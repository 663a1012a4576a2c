package mockprovider

import (
	"fmt"
	"net/http"
	"slices"
)

// openAIReasoning stands for what any reasoning item holds, since a caller never sees that.
const openAIReasoning = "Weigh the state, then act."

// webSearchCall is the item that is both a search and its result.
const webSearchCall = "web_search_call"

func readResponses(r *request, body field, stored *store) {
	r.stream = body.get("stream").value == true
	r.stores = body.get("store").value != false
	r.truncates = body.get("truncation").value == "auto"
	r.context = body.get("reasoning").get("context").stringOr("auto")
	if r.context == "all_turns" && r.traits.alwaysForgets {
		body.get("reasoning").get("context").refuse("reasoning_context_unsupported", "'all_turns' is not supported with this model")
	}
	r.noTools = body.get("tool_choice").value == "none"
	r.forcedTool = body.get("tool_choice").peek("name").stringOr("")
	readCacheOptions(r, body)
	for _, t := range body.get("tools").list() {
		name := ""
		if t.get("type").string() == "function" {
			name = t.get("name").string()
		}
		r.addTool(t, name, t.get("parameters"))
	}
	if instructions := body.get("instructions"); instructions.stringOr("") != "" {
		r.preamble = append(r.preamble, block{kind: text, text: instructions.string(), path: instructions.path()})
	}
	r.messages = slices.Clone(storedHistory(r, body, stored))
	input := body.get("input")
	if input.isString() {
		r.messages = append(r.messages, message{role: user, blocks: openAIBlocks(r, input, "input_text"), path: input.path()})
		return
	}
	for _, item := range input.list() {
		m := responsesItem(r, item, stored)
		// One answer is several items, but one message.
		if last := len(r.messages) - 1; last >= 0 && m.role == assistant && r.messages[last].role == assistant {
			r.messages[last].blocks = slices.Concat(r.messages[last].blocks, m.blocks)
			r.messages[last].stored = false
		} else {
			r.messages = append(r.messages, m)
		}
	}
	input.need(len(r.messages) > 0, "must not be empty")
	for _, m := range r.messages {
		if n := len(m.blocks); n > 0 && m.blocks[n-1].kind == reasoning {
			field{within: m.blocks[n-1].path, refusal: body.refusal}.need(false, "a reasoning item was provided without its required following item")
		}
	}
}

func storedHistory(r *request, body field, stored *store) []message {
	previous, conversation := body.get("previous_response_id"), body.get("conversation")
	if conversation.isSet() {
		previous.need(!previous.isSet(), "cannot be used with conversation")
		if !conversation.isString() {
			conversation = conversation.get("id")
		}
		r.conversation = conversation.string()
		return stored.histories[r.conversation]
	}
	history, found := stored.histories[previous.stringOr("")]
	if previous.isSet() && !found {
		previous.refuse("previous_response_not_found", "no stored response has this id")
	}
	return history
}

func responsesItem(r *request, item field, stored *store) message {
	one := func(role string, b block) message {
		b.path = item.path()
		return message{role: role, blocks: []block{b}, path: item.path()}
	}
	lookUp := func() block {
		b, found := stored.items[item.get("id").string()]
		if !found {
			item.refuse("item_not_found", "no stored item has this id; items are not kept when store is false")
		}
		return b
	}
	if item.get("prompt_cache_breakpoint").isSet() {
		item.refuse("cache_marker_misplaced", "a breakpoint belongs on a content part")
	}
	item.get("provider_data").need(!item.get("provider_data").isSet(), "unknown parameter") // the Agents SDK's own field
	name := item.get("type").stringOr("message")
	if name == "message" && !item.get("role").isSet() && item.get("id").isSet() {
		name = "item_reference"
	}
	switch name {
	case "message":
		item.only("type", "role", "content", "id", "status", "phase")
		item.get("content").need(item.get("content").isSet(), "field required")
		role := openAIRole(item.get("role").oneOf(system, "developer", user, assistant))
		types := []string{"input_text", "input_image", "input_file", "input_audio"}
		if role == assistant {
			types = []string{"output_text", "refusal"}
		}
		return message{role: role, blocks: openAIBlocks(r, item.get("content"), types...), path: item.path()}
	case "item_reference":
		return one(assistant, lookUp())
	case "reasoning":
		if sealed := item.get("encrypted_content"); sealed.isSet() {
			return one(assistant, block{kind: reasoning, text: openAIReasoning, signature: sealed.string()})
		}
		return one(assistant, lookUp())
	case "function_call":
		return one(assistant, block{
			kind: toolCall, id: item.get("call_id").string(), name: item.get("name").string(), text: sortedJSON(item.get("arguments").string()),
		})
	case "function_call_output":
		return one(tool, openAIResult(r, item.get("call_id"), item.get("output")))
	case webSearchCall:
		return one(assistant, block{kind: other, text: webSearchCall})
	case "compaction":
		return one(assistant, block{kind: compaction, text: item.get("encrypted_content").string()})
	}
	role := assistant
	if item.get("output").isSet() || name == "mcp_approval_response" {
		role = tool
	}
	return one(role, block{kind: other, text: item.json()})
}

func responseID(a answer) string { return fmt.Sprintf("resp_%06d", a.serial) }

func itemID(a answer, i int) string {
	start := map[kind]string{text: "msg", reasoning: "rs", toolCall: "fc", compaction: "cmp", other: "ws"}[a.blocks[i].kind]
	return fmt.Sprintf("%s_%06d_%d", start, a.serial, i)
}

func outputItem(a answer, i int) object {
	b, id := a.blocks[i], itemID(a, i)
	switch b.kind {
	case reasoning:
		return object{"id": id, "type": "reasoning", "summary": []object{}, "encrypted_content": b.signature}
	case toolCall:
		return object{"id": id, "type": "function_call", "status": "completed", "call_id": b.id, "name": b.name, "arguments": b.text}
	case other:
		return object{"id": id, "type": webSearchCall, "status": "completed", "action": object{"type": "search", "query": "news"}}
	case compaction:
		return object{"id": id, "type": "compaction", "encrypted_content": b.text}
	}
	return object{"id": id, "type": "message", "status": "completed", "role": assistant, "content": []object{outputText(b.text)}}
}

func outputText(words string) object {
	return object{"type": "output_text", "text": words, "annotations": []object{}, "logprobs": []object{}}
}

func responsesUsage(bill Bill) object {
	details := object{"cached_tokens": bill.Read, "cache_write_tokens": bill.Written}
	if bill.Written > 0 {
		details["cache_write_tokens_details"] = object{"ttl_30m_tokens": bill.Written - bill.Written12h, "ttl_12h_tokens": bill.Written12h}
	}
	return object{
		"input_tokens": bill.Input, "output_tokens": bill.Output, "total_tokens": bill.Input + bill.Output,
		"input_tokens_details":  details,
		"output_tokens_details": object{"reasoning_tokens": 0},
	}
}

func writeResponses(w http.ResponseWriter, r *request, a answer) {
	var output []object
	for i := range a.blocks {
		output = append(output, outputItem(a, i))
	}
	head := object{
		"id": responseID(a), "object": "response", "created_at": createdAt, "model": answeredAs(r), "status": "in_progress", "output": []object{},
		"error": nil, "incomplete_details": nil, "parallel_tool_calls": true, "tool_choice": "auto", "tools": []object{},
	}
	done := with(head, object{"status": "completed", "output": output, "usage": responsesUsage(a.bill)})
	if !r.stream {
		writeJSON(w, http.StatusOK, done)
		return
	}
	sequence := 0
	send := func(name string, data object) {
		writeEvent(w, "response."+name, with(data, object{"sequence_number": sequence}))
		sequence++
	}
	send("created", object{"response": head})
	for i, b := range a.blocks {
		at := object{"output_index": i, "item_id": itemID(a, i)}
		add := func(blank object) {
			send("output_item.added", object{"output_index": i, "item": with(output[i], blank)})
		}
		switch b.kind {
		case text:
			add(object{"status": "in_progress", "content": []object{}})
			at["content_index"] = 0
			send("content_part.added", with(at, object{"part": outputText("")}))
			send("output_text.delta", with(at, object{"delta": b.text, "logprobs": []object{}}))
			send("output_text.done", with(at, object{"text": b.text, "logprobs": []object{}}))
			send("content_part.done", with(at, object{"part": outputText(b.text)}))
		case toolCall:
			add(object{"status": "in_progress", "arguments": ""})
			send("function_call_arguments.delta", with(at, object{"delta": b.text}))
			send("function_call_arguments.done", with(at, object{"arguments": b.text, "name": b.name}))
		default:
			add(nil)
		}
		send("output_item.done", object{"output_index": i, "item": output[i]})
	}
	send("completed", object{"response": done})
}
