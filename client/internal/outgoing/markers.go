package outgoing

import (
	"slices"

	"github.com/kernelframe/kernelframe/client/internal/models"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

const (
	maxMarkers = 4  // in one request to Anthropic or Bedrock
	lookBack   = 20 // how many blocks a marker of theirs searches for an earlier cache entry
)

// position is that of a block in the prompt.
type position struct{ message, block int }

// These stand for a message in a position, since they come before all messages.
const (
	inTools  = -2
	inSystem = -1
)

func (p position) before(other position) bool {
	return p.message < other.message || p.message == other.message && p.block < other.block
}

// marking is the work of adding cache markers to one request.
type marking struct {
	*Request
	field    string // the provider's name for a marker
	messages []wire.Value
	room     int
	lastLong position // of the caller's last marker that lasts an hour; none that is shorter may come before it
}

// Mark adds the cache markers. The first kept messages will be in the next request too.
// transient says that a frame which will not is to follow them.
func (r *Request) Mark(traits models.Traits, kept int, transient, policyHasTransients bool) {
	m := marking{Request: r, room: maxMarkers, lastLong: position{message: inTools}}
	isOpenAI := r.Provider == models.OpenAIChat
	switch {
	case r.Provider == models.Anthropic:
		m.field = "cache_control"
	case r.Provider == models.Bedrock && traits.Has(models.CachePoints):
		m.field = "cachePoint"
	case isOpenAI && traits.Has(models.Breakpoints) && policyHasTransients && !r.HasUnseenHistory():
		m.field = "prompt_cache_breakpoint"
		r.Body = r.Body.With("prompt_cache_options", r.Body.Get("prompt_cache_options").With("mode", "explicit"))
	default:
		return
	}
	if m.messages = r.Messages().Items(); !isOpenAI {
		m.countCallers()
	}
	last, hasLast := m.lastMarkable(kept)
	previous, hasPrevious := m.lastMarkable(m.lastReply(kept))
	hasPrevious = hasPrevious && (isOpenAI || m.blocksBetween(previous, last) >= lookBack)

	if automatic := r.Body.Get("cache_control"); r.Provider == models.Anthropic && automatic.IsSet() {
		m.count(automatic, position{message: len(m.messages)})
		if transient { // the provider would put it on the frame, and never read it again
			r.Body = r.Body.With("cache_control", nil)
			if m.room++; hasLast {
				m.add(last, automatic)
			}
		}
	} else if hasLast {
		m.add(last, m.marker(last))
	}
	if hasPrevious {
		m.add(previous, m.marker(previous))
	}
	system := inSystem
	if isOpenAI && len(m.messages) > 0 && isSystem(m.messages[0]) {
		system = 0
	}
	if at, ok := m.lastMarkableIn(system); ok {
		m.add(at, m.marker(at))
	}
}

func (m *marking) marker(at position) wire.Object {
	marker := wire.Object{"mode": "explicit"}
	switch m.Provider {
	case models.Anthropic:
		marker = wire.Object{"type": "ephemeral"}
	case models.Bedrock:
		marker = wire.Object{"type": "default"}
	}
	if at.before(m.lastLong) {
		marker["ttl"] = "1h"
	}
	return marker
}

// countCallers takes the caller's markers out of the room.
func (m *marking) countCallers() {
	m.countIn(m.Body.Get("tools"), inTools)
	m.countIn(m.Body.Get("toolConfig").Get("tools"), inTools)
	m.countIn(m.Body.Get("system"), inSystem)
	for i, message := range m.messages {
		m.countIn(message.Get("content"), i)
	}
}

func (m *marking) countIn(blocks wire.Value, message int) {
	for i, block := range blocks.Items() {
		block = block.Resolved()
		m.count(block.Get(m.field), position{message, i})
		for _, inner := range block.Get("content").Items() {
			m.count(inner.Get(m.field), position{message, i})
		}
	}
}

func (m *marking) count(marker wire.Value, at position) {
	if marker.IsSet() {
		if m.room--; marker.Get("ttl").Text() == "1h" {
			m.lastLong = at
		}
	}
}

// lastReply returns where the last run of assistant messages before end starts.
func (m *marking) lastReply(end int) int {
	for end > 0 && !isReply(m.messages[end-1]) {
		end--
	}
	for end > 0 && isReply(m.messages[end-1]) {
		end--
	}
	return end
}

func isReply(message wire.Value) bool { return message.Get("role").Text() == "assistant" }

// blocksOf returns the object that holds a message's blocks, the name of their field, and the blocks.
func (m *marking) blocksOf(message int) (holder wire.Value, name string, blocks wire.Value) {
	holder, name = m.Body, "system"
	if message != inSystem {
		holder, name = m.messages[message], "content"
	}
	return holder, name, m.asParts(holder.Get(name))
}

func (m *marking) lastMarkable(end int) (position, bool) {
	for i := end - 1; i >= 0; i-- {
		if at, ok := m.lastMarkableIn(i); ok {
			return at, true
		}
	}
	return position{}, false
}

func (m *marking) lastMarkableIn(message int) (position, bool) {
	holder, _, blocks := m.blocksOf(message)
	if clears(holder) || m.field == "prompt_cache_breakpoint" && isReply(holder) {
		return position{}, false
	}
	for i, block := range slices.Backward(blocks.Items()) {
		if canCarryMarker(block, m.Provider) {
			return position{message, i}, true
		}
	}
	return position{}, false
}

func canCarryMarker(block wire.Value, provider string) bool {
	if provider == models.Bedrock {
		return !slices.ContainsFunc([]string{"cachePoint", "reasoningContent", "document", "video"}, func(kind string) bool { return block.Get(kind).IsSet() })
	}
	kind := block.Get("type").Text()
	return kind != "" && kind != "thinking" && kind != "redacted_thinking" && (kind != "text" || block.Get("text").Text() != "")
}

func (m *marking) blocksBetween(from, to position) (count int) {
	for message := from.message; message <= to.message && count < lookBack; message++ {
		_, _, blocks := m.blocksOf(message)
		for i, block := range blocks.Items() {
			if at := (position{message, i}); from.before(at) && !to.before(at) && !block.Get("cachePoint").IsSet() {
				count++
			}
		}
	}
	return count
}

// add marks a block, if there is room and it has no marker.
func (m *marking) add(at position, marker any) {
	holder, name, blocks := m.blocksOf(at.message)
	items, next := blocks.Items(), at.block+1
	switch isBedrock := m.Provider == models.Bedrock; {
	case m.room <= 0, items[at.block].Get(m.field).IsSet(), isBedrock && next < len(items) && items[next].Get(m.field).IsSet():
		return
	case isBedrock:
		blocks = blocks.Splice(next, next, wire.Object{m.field: marker})
	default:
		blocks = blocks.Splice(at.block, next, items[at.block].With(m.field, marker))
	}
	m.room--
	if holder = holder.With(name, blocks); at.message == inSystem {
		m.Body = holder
	} else {
		m.messages[at.message] = holder
		m.SetMessages(m.Messages().Splice(at.message, at.message+1, holder))
	}
}
