package mockprovider

import "strings"

// This file has what differs between the hosts of Chat Completions.

// answeredAs returns the model that a response names. Hosts that make up names give them back.
func answeredAs(r *request) string {
	if r.traits.host == LiteLLM || r.traits.host == VLLM || r.traits.host == Ollama {
		return r.asked
	}
	return r.model
}

// toolMessageMarker returns the marker of a tool message for Claude. Each gateway takes only one of the two places.
func toolMessageMarker(r *request, m field, onPart string) string {
	onMessage := cacheControl(r, m)
	switch {
	case r.traits.claude && r.traits.host == LiteLLM && onPart != "":
		m.get("content").refuse("cache_marker_misplaced", "cache_control may not be specified within `tool_result.content`")
	case r.traits.host != LiteLLM && onMessage != "":
		m.refuse("cache_marker_misplaced", "cache_control on a tool message belongs on a content part")
	case onMessage != "":
		return onMessage
	}
	return onPart
}

// hoistSystem moves system messages into the system prompt, as the gateways do for a Claude that takes them nowhere else.
func hoistSystem(r *request) {
	var rest []message
	for _, m := range r.messages {
		if m.role == system {
			r.preamble = append(r.preamble, m.blocks...)
		} else {
			rest = append(rest, m)
		}
	}
	r.messages = rest
}

// keepsReasoning reports whether the request has the model's own switch for that, wherever some host takes it.
func keepsReasoning(r *request, body field) bool {
	on := map[string]any{"preserve_thinking": true, "clear_thinking": false, "keep": "all"}[r.traits.keepSwitch]
	for _, place := range []field{body, body.peek("chat_template_kwargs"), body.peek("thinking")} {
		if on != nil && place.peek(r.traits.keepSwitch).value == on {
			return true
		}
	}
	return false
}

// chatReasoning reads a message's reasoning. For Claude only what is signed counts.
func chatReasoning(r *request, m field) (blocks []block) {
	for _, item := range m.get("thinking_blocks", "reasoning_details").list() {
		if words := item.get("thinking", "text"); words.isSet() {
			blocks = append(blocks, block{kind: reasoning, text: words.string(), signature: item.get("signature").stringOr(""), path: item.path()})
		}
	}
	if thought := m.get("reasoning_content", "reasoning", "thinking"); blocks == nil && !r.traits.claude && thought.stringOr("") != "" {
		blocks = []block{{kind: reasoning, text: thought.string(), path: thought.path()}}
	}
	return blocks
}

// spelledReasoning returns the members in which the host gives reasoning.
func spelledReasoning(r *request, b block) object {
	switch {
	case r.traits.host == OpenRouter:
		detail := object{"type": "reasoning.text", "text": b.text, "format": "unknown", "index": 0}
		if r.traits.claude {
			detail["signature"], detail["format"] = b.signature, "anthropic-claude-v1"
		}
		return object{"reasoning": b.text, "reasoning_details": []object{detail}}
	case r.traits.claude:
		return object{"reasoning_content": b.text, "thinking_blocks": []object{{"type": "thinking", "thinking": b.text, "signature": b.signature}}}
	case r.traits.host == Ollama:
		return object{"reasoning": b.text}
	}
	return object{"reasoning_content": b.text}
}

func chatUsage(r *request, bill Bill) object {
	details := object{"cached_tokens": bill.Read, "cache_write_tokens": bill.Written}
	usage := object{
		"prompt_tokens": bill.Input, "completion_tokens": bill.Output, "total_tokens": bill.Input + bill.Output, "prompt_tokens_details": details,
	}
	switch {
	case r.uncached || r.traits.host == VLLM:
		usage["prompt_tokens_details"] = nil
	case r.traits.host == Ollama:
		delete(details, "cache_write_tokens")
	case r.traits.host == LiteLLM && r.traits.claude:
		usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"] = bill.Read, bill.Written
		details["cache_creation_tokens"], details["cache_creation_token_details"] = bill.Written, writtenByLifetime(bill)
	case r.traits.host == "" && strings.HasPrefix(r.model, "deepseek-"):
		usage["prompt_cache_hit_tokens"], usage["prompt_cache_miss_tokens"] = bill.Read, bill.Uncached
	}
	return usage
}
