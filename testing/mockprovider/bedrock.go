package mockprovider

import (
	"encoding/json"
	"net/http"
)

func readBedrock(r *request, body field, _ *store) {
	extra, config := body.get("additionalModelRequestFields"), body.get("toolConfig")
	r.betas = extra.get("anthropic_beta").json()
	readThinking(r, extra)
	r.forcedTool = config.get("toolChoice").get("tool").get("name").stringOr("")
	for _, t := range config.get("tools").list() {
		if !markLast(r, r.preamble, t) {
			spec := t.get("toolSpec")
			r.addTool(t, spec.get("name").stringOr(""), spec.get("inputSchema").get("json"))
		}
	}
	r.preamble = append(r.preamble, bedrockBlocks(r, body.get("system").list())...)
	for _, m := range body.get("messages").filledList() {
		m.only("role", "content")
		read := message{role: m.get("role").oneOf(user, assistant), blocks: bedrockBlocks(r, m.get("content").filledList()), path: m.path()}
		config.need(config.isSet() || !read.has(toolCall), "must be defined when using toolUse and toolResult content blocks")
		r.messages = append(r.messages, read)
	}
}

// markLast reports whether part is a cachePoint, and if so marks the block before it.
func markLast(r *request, blocks []block, part field) bool {
	point := part.get("cachePoint")
	if !point.isSet() {
		return false
	}
	if ttl := point.get("ttl"); ttl.isSet() && r.traits.nova {
		ttl.refuse("cache_ttl_unsupported", "extended TTL prompt caching is only supported for Anthropic models")
	}
	if last := len(blocks) - 1; last < 0 || blocks[last].marker != "" {
		point.refuse("cache_marker_misplaced", "there is nothing before this cache point to cache")
	} else {
		blocks[last].marker = lifetime(point, "default")
	}
	return true
}

func bedrockBlocks(r *request, parts []field) []block {
	var blocks []block
	for _, part := range parts {
		part.only("text", "toolUse", "toolResult", "reasoningContent", "cachePoint", "image", "document", "video", "audio",
			"guardContent", "citationsContent", "searchResult")
		part.need(len(part.keys()) == 1, "must have exactly one member")
		if markLast(r, blocks, part) {
			continue
		}
		b := block{path: part.path()}
		call, result, thought := part.get("toolUse"), part.get("toolResult"), part.get("reasoningContent").get("reasoningText")
		switch {
		case part.get("text").isSet():
			b.kind, b.text = text, part.get("text").filledString()
		case call.isSet():
			b.kind, b.id, b.name, b.text = toolCall, call.get("toolUseId").string(), call.get("name").string(), call.get("input").json()
		case result.isSet():
			b.kind, b.id, b.text = toolResult, result.get("toolUseId").string(), result.get("content").allText()
		case thought.isSet():
			b.kind, b.text, b.signature = reasoning, thought.get("text").string(), thought.get("signature").stringOr("")
		default:
			b.kind, b.text = other, part.json()
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func writeBedrock(w http.ResponseWriter, r *request, a answer) {
	var content []object
	stop := "end_turn"
	for _, b := range a.blocks {
		switch b.kind {
		case reasoning:
			content = append(content, object{"reasoningContent": object{"reasoningText": object{"text": b.text, "signature": b.signature}}})
		case toolCall:
			content = append(content, object{"toolUse": object{"toolUseId": b.id, "name": b.name, "input": json.RawMessage(b.text)}})
			stop = "tool_use"
		default:
			content = append(content, object{"text": b.text})
		}
	}
	usage := object{"inputTokens": a.bill.Uncached, "outputTokens": a.bill.Output, "totalTokens": a.bill.Input + a.bill.Output}
	if r.traits.cache != noCache {
		usage["cacheReadInputTokens"], usage["cacheWriteInputTokens"] = a.bill.Read, a.bill.Written
		details := []object{}
		if a.bill.Written1h > 0 {
			details = append(details, object{"ttl": oneHour, "inputTokens": a.bill.Written1h})
		}
		if rest := a.bill.Written - a.bill.Written1h; rest > 0 {
			details = append(details, object{"ttl": fiveMinutes, "inputTokens": rest})
		}
		usage["cacheDetails"] = details
	}
	if r.stream {
		streamBedrock(w, a, stop, usage)
		return
	}
	writeJSON(w, http.StatusOK, object{
		"output":     object{"message": object{"role": assistant, "content": content}},
		"stopReason": stop, "usage": usage, "metrics": object{"latencyMs": 1},
	})
}
