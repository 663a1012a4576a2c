package prompt

import (
	"context"

	"github.com/kernelframe/kernelframe/encoder"
)

// supersedingPane ends a stored keyframe before which all frames are left out of later requests. It stands in
// the messages so that any process repeats the choice. Stored histories have these bytes.
const supersedingPane = "\nPANE \"Earlier KERNEL blocks no longer apply\"\n"

func (w *work) prepare(ctx context.Context) error {
	w.tidy()
	if !w.settings.isContinued {
		w.memory.HasServerTool = w.settings.hasServerTool
	}
	p, err := w.findPlace(&w.kept)
	if err != nil {
		return err
	}
	w.findFreedom()
	// Thinking that followed a frame which has since vanished cannot go to a model that binds it. A superseding
	// keyframe says in the messages that it is left out, now and in every later request.
	w.memory.VanishedAt = min(w.memory.VanishedAt, w.history.replies)
	signed := w.history.firstSigned
	w.startsAfresh = w.model.Binds && 0 < signed && signed <= w.memory.VanishedAt && !w.settings.keepsAll && p.hazard == ""
	if err := w.makeFrame(ctx, w.choose); err != nil {
		return err
	}
	sendsOneKeyframe := w.redraws && w.canLeaveOut
	w.replacesFrames = w.replacesFrames || sendsOneKeyframe && (w.Frame.Transient || !w.showsState())
	how, err := w.settle(p, !w.kept.awaitsUser(p.at) && !w.model.truncates && !w.settings.truncates)
	if err != nil {
		return err
	}
	w.replacesFrames = (w.replacesFrames || sendsOneKeyframe) && how.isPlaced() && !w.Frame.IsDelta()
	if how.isPlaced() {
		p = w.open(p)
	}
	from, lasting := w.history.liveFrom, -1
	if how.isPlaced() && (!w.Frame.Transient || w.clearAt) {
		supersedes := w.replacesFrames && (w.history.hasFrames || w.startsAfresh)
		if supersedes {
			w.Frame.Text += supersedingPane
			w.Frame.Tokens.Text += supersedingTokens
		}
		at := w.put(&w.kept, p, how, true)
		if supersedes {
			from = at
		}
		if w.Frame.Transient || sendsOneKeyframe {
			lasting = at
		}
	} else if w.replacesFrames {
		from = len(w.kept.messages)
	}
	return w.makeCopy(p, how, from, lasting)
}

func (w *work) choose(draft encoder.Draft) encoder.Choice {
	switch {
	case w.startsAfresh:
		w.replacesFrames = true
		return encoder.Choice{Keyframe: encoder.Refresh, Keep: true}
	case w.plans:
		return w.chooseCheapest(draft)
	}
	return w.chooseByPolicy(draft)
}

// barred stands in a list for a frame that this model would refuse. The copy goes without it, so nothing is built on it.
var barred = &message{}

// tidy finds what the request must go without: thinking that has lost its frames, frames that a failed call left at
// the end, and frames that were placed for another model in a way that this one does not take.
func (w *work) tidy() {
	for _, at := range w.call.Unbound {
		if at >= 0 && at < len(w.kept.messages) && w.model.mayBind {
			w.unbound[w.kept.messages[at]] = true
		}
	}
	var unanswered []int
	for at := len(w.kept.messages) - 1; at >= 0 && w.kept.messages[at].role == system; at-- {
		if m := w.kept.messages[at]; m.clears && m.isOnlyFrame() { // no reply was built on it, and no user message may follow it
			unanswered = append(unanswered, at)
		}
	}
	w.kept.remove(unanswered)
	m, all, before := w.model, w.kept.messages, &message{}
	if m.Binds || m.family == "" {
		return
	}
	for i, this := range all {
		// Frameworks join Bedrock's messages by themselves.
		isBeside := w.provider != Bedrock && (before.role == user || i+1 < len(all) && all[i+1].role == user)
		if this.isOnlyFrame() && (this.role == system && !m.systemTurns ||
			this.role == user && (m.alternates && isBeside || m.resultsAlone && before.hasResult)) {
			all[i] = barred
		}
		before = this
	}
}

// findFreedom works out which ways of sending frames are safe here, and what the cache will do.
func (w *work) findFreedom() {
	s, m := w.settings, w.model
	w.plans, w.resume = w.policy == 0 || w.policy == Auto, !w.call.NoResume
	w.history = w.survey()
	isOllama := m.truncates && !m.Binds && !w.history.isBound
	w.clearAt = m.Binds && m.systemTurns && w.provider == Anthropic && w.call.AllowSystem && !w.call.NoClearAt && !s.keepsAll
	w.canVanish = w.clearAt || !s.keepsAll && (!m.mayBind || isOllama)
	w.canLeaveOut = !s.keepsAll && !w.clearAt && (!m.mayBind || !w.history.isBound)
	// Where a tool loop may leave no place for a frame, an unchanged state must need none.
	mayReason := w.history.reasons || w.history.replies == 0
	mayHaveNoPlace := s.hasServerTool || s.tools.tokens > 0 && (m.resultsAlone || w.dropsReasoning() && w.reasoningSwitch() == nil && mayReason)
	w.canVanish = w.canVanish && (!w.plans || !mayHaveNoPlace || m.truncates)
	if s.isContinued && !s.truncates && s.previous != "" && hashOf(s.previous) == w.memory.Answered.ID && hashOfMarks(w.kept.messages) == 0 {
		w.chain = w.memory.Answered
	}
	w.foresee()
	w.redraws = s.truncates || w.plans && (m.small || w.canLeaveOut && (!w.outlook.framesPay || w.memory.RedrawFor > 0))
}
