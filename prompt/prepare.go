package prompt

import (
	"context"

	"github.com/kernelframe/kernelframe/encoder"
)

// supersedingPane ends a stored keyframe before which all frames are left out of later requests. It stands in
// the messages so that any process repeats the choice. Stored histories have these bytes.
const supersedingPane = "\nPANE \"Earlier KERNEL blocks no longer apply\"\n"

func (w *work) prepare(ctx context.Context) error {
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
	w.barFrames()
	if !w.settings.isContinued {
		w.memory.HasServerTool = w.settings.hasServerTool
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
	// Thinking that followed a frame which has since vanished cannot go to a model that binds it. A superseding
	// keyframe says in the messages that it is left out, now and in every later request.
	w.memory.VanishedAt = min(w.memory.VanishedAt, w.history.replies)
	signed := w.history.firstSigned
	startsAfresh := w.model.binds && 0 < signed && signed <= w.memory.VanishedAt && !w.settings.keepsAll && p.hazard == ""
	if startsAfresh {
		choose = func(encoder.Draft) encoder.Choice {
			w.replacesFrames = true
			return encoder.Choice{Keyframe: encoder.Refresh, Keep: true}
		}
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
	w.replacesFrames = (w.replacesFrames || w.redraws && w.canLeaveOut) && isPlaced && !w.Frame.IsDelta()
	from, lasting := w.history.liveFrom, -1
	if isPlaced {
		p = w.open(p)
	}
	if isPlaced && (!w.Frame.Transient || w.clearAt) {
		supersedes := w.replacesFrames && (w.history.hasFrames || startsAfresh)
		if supersedes {
			w.Frame.Text += supersedingPane
			w.Frame.Tokens.Text += supersedingTokens
		}
		at := w.put(&w.kept, p, how, true)
		if supersedes {
			from = at
		}
		if w.Frame.Transient || w.redraws && w.canLeaveOut {
			lasting = at
		}
	} else if w.replacesFrames {
		from = len(w.kept.messages)
	}
	return w.makeCopy(p, how, from, lasting)
}

// barred stands in a list for a frame that this model would refuse. The copy goes without it, so nothing is built on it.
var barred = &message{}

// barFrames finds the frames that were placed for another model, in a way that this one does not take.
func (w *work) barFrames() {
	m, all, before := w.model, w.kept.messages, &message{}
	if m.binds || m.family == "" {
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
	isOllama := m.truncates && !m.binds && !w.history.isBound
	w.clearAt = m.binds && m.clearAt && w.call.AllowSystem && !w.call.NoClearAt && !s.keepsAll
	w.canVanish = w.clearAt || !s.keepsAll && (!m.mayBind || isOllama)
	w.canLeaveOut = !s.keepsAll && !w.clearAt && (!m.mayBind || !w.history.isBound)
	// Where a tool loop may leave no place for a frame, an unchanged state must need none.
	mayReason := w.history.reasons || w.history.replies == 0
	mayHaveNoPlace := s.hasServerTool || s.tools.tokens > 0 && (m.resultsAlone || w.dropsReasoning() && w.reasoningSwitch() == nil && mayReason)
	w.canVanish = w.canVanish && (!w.plans || !mayHaveNoPlace || m.truncates)
	if s.isContinued && !s.truncates && s.previous != "" && hashOf(s.previous) == w.memory.Answered.ID && !w.history.hasMarks {
		w.chain = w.memory.Answered
	}
	w.foresee()
	w.redraws = s.truncates || w.plans && (m.small || w.canLeaveOut && (!w.outlook.framesPay || w.memory.RedrawFor > 0))
}
