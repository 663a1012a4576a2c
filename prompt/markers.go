package prompt

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe"
)

const (
	maxMarkers = 4  // in one request to Claude, through any host
	lookBack   = 20 // how many blocks a marker of Claude's searches for an earlier entry
)

// callersMarkers reports whether the caller has any marker of the usual lifetime, and one of an hour on its history.
func (w *work) callersMarkers() (short, long bool) {
	s := w.settings
	long = strings.Contains(string(s.automatic), `"1h"`)
	short = s.automatic != nil && !long || s.tools.markers > s.tools.hourly || s.system.markers > s.system.hourly
	for _, m := range w.kept.messages {
		short, long = short || m.markers > m.hourly, long || m.hourly > 0 && m.role != system
	}
	return short, long
}

// marking is the work of adding cache markers to one request.
type marking struct {
	*work
	sent *list
	room int
	// A marker that lasts an hour may not come after one that does not. The system prompt's index is -1.
	firstShort, lastLong int
}

// mark adds the cache markers. The messages before end will be in the next request too; hasTail says that a frame
// which will not is to follow them.
func (w *work) mark(sent *list, end int, hasTail bool) {
	s := w.settings
	isOpenAI := w.model.marker == breakpoint
	if w.model.marker == "" || w.call.NoMarkers || isOpenAI && !w.plans && !w.redraws && w.policy != kernelframe.Checkpointed {
		return
	}
	m := marking{work: w, sent: sent, room: maxMarkers, firstShort: len(sent.messages) + 1, lastLong: -2}
	if s.isThread && s.isContinued {
		m.room = 1 // those on its first request's tools and system prompt still count, unseen
	}
	m.count(s.tools, -2)
	m.count(s.system.weight, -1)
	for at, message := range sent.messages {
		m.count(message.weight, at)
	}
	if isOpenAI {
		sent.edits = append(sent.edits, Edit{Set, append(slices.Clip(s.cacheOptionsAt), "mode"), encode("explicit"), ForMarker})
	}
	last, hourly := m.lastMarkable(end), strings.Count(string(s.automatic), `"1h"`)
	switch isAutomatic := s.automatic != nil && w.model.marker == cacheControl; {
	case isAutomatic && hasTail && last >= 0: // the provider would put it on the frame, and never read it again
		m.count(weight{hourly: hourly}, last)
		sent.edits = append(sent.edits, Edit{Remove, s.automaticAt, nil, ForMarker})
		m.add(sent, last, s.automatic)
	case isAutomatic:
		m.count(weight{markers: 1, hourly: hourly}, len(sent.messages))
	default:
		m.markHistory(last)
	}
	// A marker finds only what an earlier one wrote nearby, or on OpenAI at the very same place. One that stands before
	// a new keyframe saves the history, in case that keyframe is soon left out in its turn. So it does where reads
	// have failed, as when the caller adds search results to its last message and later takes them out.
	previous, hasFailed := m.endOfRequestBefore(last), w.memory.Unread > 0
	if isOpenAI || hasFailed || w.replacesFrames && !hasTail || m.blocksBetween(previous, last) >= lookBack {
		m.markHistory(previous)
	}
	if isOpenAI && hasFailed {
		m.markHistory(m.endOfRequestBefore(previous))
	}
	if w.outlook.lifetime != unmarked || w.memory.SystemUnread < 0.8 {
		m.markSystem()
	}
}

func (m *marking) endOfRequestBefore(at int) int {
	return m.lastMarkable(startOfLastReply(m.sent.messages, at+1))
}

func (m *marking) markHistory(at int) {
	if at >= 0 && m.outlook.lifetime != unmarked {
		m.add(m.sent, at, m.marker(at))
	}
}

func (m *marking) markSystem() {
	if m.provider == OpenAIChat {
		if len(m.sent.messages) > 0 && m.sent.messages[0].role == system && m.lastMarkable(1) == 0 {
			m.add(m.sent, 0, m.marker(0))
		}
		return
	}
	// The system prompt is edited as the one message of a list, whose paths are then cut short.
	prompt := &list{provider: m.provider, messages: []*message{m.settings.system}}
	if !m.settings.isContinued && slices.ContainsFunc(m.settings.system.parts, func(p part) bool { return p.canCarry }) {
		m.add(prompt, 0, m.marker(-1))
	}
	for _, edit := range prompt.edits {
		edit.Path = append([]string{"system"}, edit.Path[2:]...)
		m.sent.edits = append(m.sent.edits, edit)
	}
}

func (m *marking) count(w weight, at int) {
	if m.room -= w.markers; w.hourly > 0 {
		m.lastLong = at
	}
	if w.markers > w.hourly {
		m.firstShort = min(m.firstShort, at)
	}
}

func (m *marking) marker(at int) jsontext.Value {
	marker := object{"type": "ephemeral"}
	switch m.model.marker {
	case breakpoint:
		return encode(object{"mode": "explicit"})
	case cachePoint:
		marker["type"] = "default"
	}
	if at < m.lastLong || m.outlook.lifetime == anHour && at < m.firstShort && m.model.HourlyWrite > 0 {
		marker["ttl"] = "1h"
	}
	return encode(marker)
}

// lastMarkable returns the last message before end that can carry a marker, or -1.
func (m *marking) lastMarkable(end int) int {
	for at, message := range slices.Backward(m.sent.messages[:end]) {
		switch {
		case message.clears, message.isString, !slices.ContainsFunc(message.parts, func(p part) bool { return p.canCarry }):
		case m.model.marker == breakpoint && message.role == assistant:
		case m.model.mayBeNova && (message.hasResult || len(message.calls) > 0):
		case m.goesByHost(message) && m.host() == "":
		default:
			return at
		}
	}
	return -1
}

// The gateways that serve Claude as Chat Completions. Each refuses the other's way to mark a tool's result.
const (
	liteLLM    = "litellm"
	openRouter = "openrouter"
)

func (m *marking) goesByHost(result *message) bool {
	return m.provider == OpenAIChat && m.model.marker == cacheControl && result.role == tool
}

func (m *marking) host() string { return cmp.Or(m.memory.Seen.Host, m.model.host) }

func (m *marking) blocksBetween(from, to int) (count int) {
	for _, message := range m.sent.messages[from+1 : to+1] {
		if count += len(message.parts); m.provider == OpenAIChat { // each call becomes a block
			count += len(message.calls)
		}
	}
	return count
}

// add marks the last block of a message that can carry a marker, if there is room and it has none.
func (m *marking) add(l *list, at int, marker jsontext.Value) {
	parts := l.messages[at].parts
	last := len(parts) - 1
	for !parts[last].canCarry {
		last--
	}
	if m.room <= 0 || parts[last].isMarked || last+1 < len(parts) && parts[last+1].isPoint || l.messages[at].isMarked {
		return
	}
	switch m.room--; {
	case m.model.marker == cachePoint:
		l.insertPart(at, last+1, object{cachePoint: marker}, part{isPoint: true}, ForMarker)
	case m.goesByHost(l.messages[at]) && m.host() == liteLLM:
		l.edit(Set, marker, ForMarker, strconv.Itoa(at), cacheControl)
		l.own(at).isMarked = true
	default:
		message := l.asParts(at, ForMarker)
		l.edit(Set, marker, ForMarker, strconv.Itoa(at), message.field, strconv.Itoa(last), m.model.marker)
		message.parts[last].isMarked = true
	}
}
