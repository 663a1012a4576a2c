package mockprovider

import "cmp"

// This file has what OpenAI's Chat and Responses APIs share.

const createdAt = 1767225600

func openAIRole(role string) string {
	if role == "developer" {
		return system
	}
	return role
}

// openAIBlocks reads a message's content. The first of the types is that of text.
func openAIBlocks(r *request, content field, types ...string) []block {
	if content.value == "" {
		return nil
	}
	if content.isString() {
		return []block{{kind: text, text: content.string(), path: content.path()}}
	}
	var blocks []block
	for _, part := range content.list() {
		b := block{kind: text, marker: openAIMarker(r, part), path: part.path()}
		if part.get("type").oneOf(types...) == types[0] {
			b.text = part.get("text").string()
		} else {
			b.kind, b.text = other, part.without("prompt_cache_breakpoint").without("cache_control").json()
		}
		if b.text != "" {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

func openAIResult(r *request, id, content field) block {
	b := block{kind: toolResult, id: id.string(), text: content.allText(), path: content.path()}
	if !content.isString() {
		for _, part := range content.list() {
			part.get("type").string()
			b.marker = cmp.Or(openAIMarker(r, part), b.marker)
		}
	}
	return b
}
