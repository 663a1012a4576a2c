package prompt

import "slices"

// history is what the messages come to, before this turn's frame. Sizes are in tokens.
type history struct {
	liveFrom    int  // frames before this message are superseded
	hasFrames   bool // from there on
	isBound     bool // thinking that could be bound follows one of them
	reasons     bool
	isOpaque    bool
	firstSigned int  // the first reply from liveFrom on that has signed thinking, counting from 1
	lacksLegend bool // the request did, before prepare or an adapter added it
	replies     int

	system   int // with the tools
	words    int // all other messages, less their frames
	fresh    int // those of them that the last request did not have
	frames   int // that are not superseded
	afterOne int // the last request's words after the first of those frames
}

func (w *work) survey() (h history) {
	messages := w.kept.messages
	for i, m := range slices.Backward(messages) {
		if slices.ContainsFunc(m.marks, func(k mark) bool { return k.supersedes }) {
			h.liveFrom = i
			break
		}
	}
	h.system, h.isOpaque = w.settings.tools.tokens+w.settings.system.tokens, w.settings.isContinued
	lastReply, isLeading, followsFrame := startOfLastReply(messages, len(messages)), true, false
	hasLegend := w.settings.system.hasLegend || w.call.NoLegend
	for i, m := range messages {
		if isLeading = isLeading && m.role == system && len(m.marks) == 0; isLeading {
			h.system, hasLegend = h.system+m.tokens, hasLegend || m.hasLegend
			continue
		}
		for j := 0; i >= h.liveFrom && !m.clears && j < len(m.marks); j++ {
			h.frames, h.hasFrames = h.frames+m.marks[j].tokens, h.hasFrames || m.marks[j].miss == ""
		}
		if h.words += m.tokens; i >= lastReply {
			h.fresh += m.tokens
		} else if h.hasFrames {
			h.afterOne += m.tokens
		}
		if m.role == assistant && w.kept.before(i).role != assistant {
			h.replies++
		}
		if m.isSigned && i >= h.liveFrom && h.firstSigned == 0 {
			h.firstSigned = h.replies
		}
		followsFrame = followsFrame || i >= h.liveFrom && (m == barred || m.hasFrame())
		h.isBound = h.isBound || followsFrame && (m.isSigned || m.isItem)
		h.reasons, h.isOpaque = h.reasons || m.reasons, h.isOpaque || m.isOpaque
	}
	if h.lacksLegend = !hasLegend || w.settings.legend != nil || w.call.NoLegend; !hasLegend {
		h.system += legendTokens
	}
	return h
}

// startOfLastReply returns where the last run of assistant messages before end starts, which is where a request ended.
func startOfLastReply(messages []*message, end int) int {
	for end > 0 && messages[end-1].role != assistant {
		end--
	}
	for end > 0 && messages[end-1].role == assistant {
		end--
	}
	return end
}
