package mockprovider

import "slices"

// A prompt is what the model reads of a request. Its first message is the preamble.
type prompt struct {
	messages         []message
	droppedReasoning int
	truncated        int
}

// render takes out what the provider hides from the model. It leaves the request as it is.
func render(r *request, unbound map[string]bool) prompt {
	all := sinceCompaction(r.whole())
	lastUser, lastUserText, loopStart := 0, 0, 0
	for i, m := range all {
		if m.role == user {
			lastUser = i
		}
		if m.role == user && (m.has(text) || !m.has(toolResult)) { // Bedrock and Gemini give results the user's role
			lastUserText = i
		}
		if m.role == assistant && !m.has(toolCall) {
			loopStart = i + 1
		}
	}
	forgets := r.context == "current_turn" || r.traits.forgets && r.context != "all_turns"
	p := prompt{messages: make([]message, 0, len(all))}
	for i, m := range all {
		if m.clears && i < lastUser {
			continue
		}
		m.blocks = slices.DeleteFunc(slices.Clone(m.blocks), func(b block) bool {
			forgotten := b.kind == reasoning && forgets && i < lastUserText
			// The reasoning of a finished turn goes whatever the caller does, so that is no loss.
			if forgotten && i >= loopStart || !forgotten && unbound[b.path] {
				p.droppedReasoning++
			}
			return forgotten || unbound[b.path]
		})
		p.messages = append(p.messages, m)
	}
	return p
}

func sinceCompaction(all []message) []message {
	for i, m := range slices.Backward(all) {
		if at := slices.IndexFunc(m.blocks, func(b block) bool { return b.kind == compaction }); at >= 0 {
			m.blocks = m.blocks[at:]
			return append([]message{all[0], m}, all[i+1:]...)
		}
	}
	return all
}

// truncate drops the oldest messages until the rest fit. System messages and the last message stay.
func (p *prompt) truncate(window int) {
	size := p.size()
	var kept []message
	for i, m := range p.messages {
		if size <= window || m.role == system || i == len(p.messages)-1 {
			kept = append(kept, m)
			continue
		}
		size -= sizeOf(m.blocks)
		p.truncated++
	}
	p.messages = kept
}

func (p *prompt) size() (size int) {
	for _, m := range p.messages {
		size += sizeOf(m.blocks)
	}
	return size
}

func sizeOf(blocks []block) (size int) {
	for _, b := range blocks {
		size += b.tokens
	}
	return size
}
