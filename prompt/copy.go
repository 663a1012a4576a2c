package prompt

import (
	"slices"
	"strconv"
)

// ClearAtBeta is what the anthropic-beta header needs for a message with clear_at.
const ClearAtBeta = "mid-conversation-system-clear-at-2026-08-21"

// makeCopy writes the edits for the request that is sent. Frames before from are left out. lasting, unless it is
// negative, is the index of a stored frame that the next request will not show.
func (w *work) makeCopy(p place, how outcome, from, lasting int) error {
	sent := &list{provider: w.provider, reader: &w.c.reader, root: []string{w.provider.History()}}
	w.leaveOut(sent, from)
	isLent := how.isPlaced() && w.Frame.Transient && !w.clearAt
	w.addLegend(sent)
	final, err := w.findPlace(sent)
	if err != nil {
		return err
	}
	end := final.end
	if isLent {
		end = final.at
	} else if lasting >= 0 {
		end = max(0, len(sent.messages)-(len(w.kept.messages)-lasting))
	}
	w.mark(sent, end, isLent || lasting >= 0)
	if isLent {
		w.put(sent, final, how, true)
	}
	if isLent || len(w.call.Unbound) > 0 && !w.model.mayBind { // for a model that binds, that thinking would vanish too
		w.memory.VanishedAt = w.history.replies + 1
	}
	if p.needsSwitch && (p.loopHasFrame || how == asUser) {
		sent.edits = append(sent.edits, *w.reasoningSwitch())
	}
	if w.provider == Anthropic && slices.ContainsFunc(sent.messages, func(m *message) bool { return m.clears }) {
		w.Betas = []string{ClearAtBeta}
	}
	w.Send = sent.edits
	w.remember(how, isLent || lasting >= 0)
	return nil
}

// leaveOut fills the copy with the caller's messages, less the frames before from, and less any thinking that the
// provider would refuse because what came before it is not as it was.
func (w *work) leaveOut(sent *list, from int) {
	// Thinking from before the first frame was made without the legend.
	predatesLegend := w.history.lacksLegend && !w.settings.isContinued
	hasLost, owesTurn := false, false
	sent.messages = make([]*message, 0, len(w.kept.messages)+2)
	for i, m := range w.kept.messages {
		predatesLegend = predatesLegend && m != barred && !slices.ContainsFunc(m.marks, func(k mark) bool { return k.miss != ForeignFrame })
		loses := m.isSigned && (w.unbound[m] || w.memory.HasBound && (predatesLegend || i < from))
		hasLost = hasLost || loses
		var gone []bool
		isGone := m == barred || i < from && !m.clears && m.isOnlyFrame()
		if !isGone && (loses || i <= from && !m.clears && m.hasFrame()) {
			gone = m.partsToLeaveOut(i < from, loses)
			isGone = len(gone) > 0 && !slices.Contains(gone, false) && len(m.calls) == 0
		}
		if isGone {
			w.LeaveOut, owesTurn = append(w.LeaveOut, i), owesTurn || m.role == user || m == barred
			continue
		}
		if owesTurn && m.role != user {
			sent.openTurn()
		}
		owesTurn, sent.messages = false, append(sent.messages, m)
		sent.removeParts(len(sent.messages)-1, gone)
		if loses && m.signedIn != "" {
			sent.edit(Remove, nil, ForLeavingOut, strconv.Itoa(len(sent.messages)-1), m.signedIn)
		}
	}
	if owesTurn {
		sent.openTurn()
	}
	if hasLost {
		w.warn("unbound", "some thinking is left out, since the prompt that it was bound to has changed: "+
			"frames are lost, or it was made with no legend or by another model")
	}
}

// openTurn takes the place of a frame that was all of the user's turn.
func (l *list) openTurn() {
	if at := len(l.messages); l.awaitsUser(at) {
		l.insert(at, newMessage(l.provider, "user", opener), ForLeavingOut)
	}
}

// partsToLeaveOut says which parts go: its frames if they are old or superseded within it, and its signed thinking if it loses that.
func (m *message) partsToLeaveOut(isOld, loses bool) []bool {
	gone := make([]bool, len(m.parts))
	for _, found := range m.marks {
		if isOld && found.isBare {
			gone[found.part] = true
		}
		isOld = isOld || found.supersedes
	}
	for i, p := range m.parts {
		gone[i] = gone[i] || loses && p.isSigned || p.isPoint && i > 0 && gone[i-1]
	}
	return gone
}
