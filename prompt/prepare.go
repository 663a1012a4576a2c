package prompt

import (
	"context"
	"slices"
	"strconv"
)

// supersedingPane ends a stored keyframe before which all frames are left out of later requests. It stands in
// the messages so that any process repeats the choice. Stored histories have these bytes.
const supersedingPane = "\nPANE \"Earlier KERNEL blocks no longer apply\"\n"

// ClearAtBeta is what the anthropic-beta header needs for a message with clear_at.
const ClearAtBeta = "mid-conversation-system-clear-at-2026-08-21"

func (w *work) prepare(ctx context.Context) error {
	unbound := map[*message]bool{}
	for _, at := range w.call.Unbound {
		if at >= 0 && at < len(w.kept.messages) && w.model.mayBind {
			unbound[w.kept.messages[at]] = true
		}
	}
	for at := len(w.kept.messages) - 1; at >= 0 && w.kept.messages[at].role == system; at-- {
		if m := w.kept.messages[at]; m.clears && m.isOnlyFrame() { // no reply was built on it
			w.kept.remove(at)
		}
	}
	p, err := w.findPlace(&w.kept)
	if err != nil {
		return err
	}
	w.findFreedom()
	choose := w.chooseByPolicy
	if w.plans {
		choose = w.chooseCheapest
	}
	if err := w.makeFrame(ctx, scan(w.kept.messages), choose); err != nil {
		return err
	}
	w.replacesFrames = w.replacesFrames || w.redraws && w.canLeaveOut && (w.Frame.Transient || !w.showsState())
	how, err := w.settle(p, !p.isWholeTurn(&w.kept) && !w.model.truncates && !w.settings.truncates)
	if err != nil {
		return err
	}
	isPlaced := how == asUser || how == asSystem
	w.replacesFrames = w.replacesFrames && isPlaced && !w.Frame.IsDelta()
	from, lasting := w.history.liveFrom, -1
	if isPlaced {
		p = w.open(p)
	}
	if isPlaced && (!w.Frame.Transient || w.clearAt) {
		if w.replacesFrames && w.history.hasFrames {
			w.Frame.Text += supersedingPane
			w.Frame.Tokens.Text += supersedingTokens
		}
		at := w.put(&w.kept, p, how, true)
		if w.replacesFrames {
			from = at
		}
		if w.Frame.Transient || w.redraws && w.canLeaveOut {
			lasting = at
		}
	} else if w.replacesFrames {
		from = len(w.kept.messages)
	}
	w.memory.LeftOut = w.replacesFrames && w.Frame.Transient && w.history.hasFrames
	return w.makeCopy(p, how, from, lasting, unbound)
}

// findFreedom works out which ways of sending frames are safe here, and what the cache will do.
func (w *work) findFreedom() {
	s, m := w.settings, w.model
	w.plans, w.resume = w.policy == 0 || w.policy == Auto, !w.call.NoResume
	w.history = w.survey()
	isOllama := m.truncates && !m.binds && !w.history.isBound
	w.clearAt = m.binds && m.clearAt && w.call.AllowSystem && !w.call.NoClearAt && !s.keepsAll
	w.canVanish = w.clearAt || !s.keepsAll && (!m.mayBind || isOllama)
	w.canLeaveOut = !s.keepsAll && !w.clearAt && !(m.mayBind && w.history.isBound)
	// Where a tool loop may leave no place for a frame, an unchanged state must need none.
	mayHaveNoPlace := s.hasServerTool || s.tools.tokens > 0 && (m.resultsAlone || w.dropsReasoning() && w.reasoningSwitch() == nil && w.history.reasons)
	w.canVanish = w.canVanish && !(w.plans && mayHaveNoPlace && !m.truncates)
	if s.isContinued && !s.truncates && s.previous != "" && s.previous == w.memory.Answered.ID && !w.history.hasMarks {
		w.chain = w.memory.Answered
	}
	w.foresee()
	w.redraws = s.truncates || w.plans && (m.small || w.canLeaveOut && (!w.outlook.framesPay || w.memory.RedrawFor > 0))
}

// makeCopy writes the edits for the request that is sent. Frames before from are left out. lasting, unless it is
// negative, is the index of a stored frame that the next request will not show.
func (w *work) makeCopy(p place, how outcome, from, lasting int, unbound map[*message]bool) error {
	sent := &list{provider: w.provider, reader: &w.c.reader, root: []string{w.provider.History()}}
	w.leaveOut(sent, from, unbound)
	isLent := (how == asUser || how == asSystem) && w.Frame.Transient && !w.clearAt
	w.addLegend(sent)
	final, err := w.findPlace(sent)
	if err != nil {
		return err
	}
	end := final.end
	if isLent {
		end = final.at
	} else if lasting >= 0 {
		end = len(sent.messages) - (len(w.kept.messages) - lasting)
	}
	w.mark(sent, end, isLent || lasting >= 0)
	if isLent {
		w.put(sent, final, how, true)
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

// leaveOut fills the copy with the caller's messages, less the frames before from and any unbound thinking.
func (w *work) leaveOut(sent *list, from int, unbound map[*message]bool) {
	all := w.kept.messages
	// Thinking from before the first frame was made without the legend, which is about to change its prefix.
	predatesLegend := w.model.binds && w.settings.legend != nil && !w.settings.isContinued
	sent.messages = make([]*message, 0, len(all)+2)
	for i, m := range all {
		predatesLegend = predatesLegend && len(m.marks) == 0
		at, isOld := len(sent.messages), i < from && !m.clears && m.hasFrame()
		loses := m.isSigned && (predatesLegend || unbound[m])
		switch {
		case isOld && m.isOnlyFrame():
			w.LeaveOut = append(w.LeaveOut, i)
			if m.role == user && (place{at: at}).isWholeTurn(sent) && (i+1 == len(all) || all[i+1].role != user) {
				sent.insert(at, newMessage(w.provider, "user", opener), ForLeavingOut)
			}
			continue
		case loses && m.signedIn == "" && !slices.ContainsFunc(m.parts, func(p part) bool { return !p.isSigned }):
			w.LeaveOut = append(w.LeaveOut, i)
			continue
		}
		sent.messages = append(sent.messages, m)
		for j := 0; isOld && j < len(m.marks); j++ {
			if found := m.marks[j]; found.isBare && len(sent.messages[at].parts) > 1 {
				sent.removePart(at, found.part)
			}
		}
		for j := len(m.parts) - 1; loses && j >= 0; j-- {
			if m.parts[j].isSigned {
				sent.removePart(at, j)
			}
		}
		if loses && m.signedIn != "" {
			sent.edit(Remove, nil, ForLeavingOut, strconv.Itoa(at), m.signedIn)
		}
	}
	if len(unbound) > 0 {
		w.warn("unbound", "earlier frames are lost, so the thinking that was bound to them is left out")
	}
}

// history is what the messages come to, before this turn's frame. Sizes are in tokens.
type history struct {
	liveFrom  int  // frames before this message are superseded
	hasFrames bool // from there on
	hasMarks  bool
	isBound   bool // thinking that could be bound follows one of them
	reasons   bool
	isOpaque  bool
	replies   int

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
	lastReply, isLeading := startOfLastReply(messages, len(messages)), true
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
		h.isBound = h.isBound || h.hasFrames && (m.isSigned || m.isItem)
		h.hasMarks, h.reasons, h.isOpaque = h.hasMarks || len(m.marks) > 0, h.reasons || m.reasons, h.isOpaque || m.isOpaque
	}
	if !hasLegend {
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
