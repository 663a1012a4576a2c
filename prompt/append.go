package prompt

import (
	"context"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe"
)

func (w *work) append(ctx context.Context) error {
	isBound := func(m *message) bool { return m.isSigned || m.isItem && w.model.mayBind }
	if w.canVanish = !w.model.Binds && !slices.ContainsFunc(w.kept.messages, isBound); w.canVanish {
		w.takeOutTransient()
	}
	p, err := w.findPlace(&w.kept)
	if err != nil {
		return err
	}
	if err := w.makeFrame(ctx, w.chooseByPolicy); err != nil {
		return err
	}
	how, err := w.settle(p, w.kept.before(p.at).hasResult)
	if err != nil {
		return err
	}
	if w.memory.Appended = (transient{}); how.isPlaced() {
		if w.model.alternates {
			p = w.open(p)
		}
		text := hashOf(strings.TrimRight(w.Frame.Text, whiteSpace))
		if w.put(&w.kept, p, how, false); w.Frame.Transient {
			w.memory.Appended = transient{text, len(w.held.blocks)}
		} else if text == w.memory.TakenOut.Text {
			w.memory.TakenOut = transient{}
		}
	}
	return nil
}

// takeOutTransient removes every bare frame under stateless-redraw, and otherwise the transient one that Append
// added last. That stays if it is no longer the newest, since another process has built on it.
func (w *work) takeOutTransient() {
	isRedraw := w.policy == kernelframe.StatelessRedraw
	// After a failed call, the caller may give again the list that the last one was taken out of.
	known, blocks := []transient{w.memory.Appended, w.memory.TakenOut}, len(scan(w.kept.messages).blocks)
	w.memory.TakenOut = transient{}
	var whole []int
	for at, m := range slices.Backward(w.kept.messages) {
		if !m.hasFrame() {
			continue
		}
		newest := m.marks[0]
		// A kept frame may have the same text as a transient one that has gone already.
		found := slices.IndexFunc(known, func(t transient) bool { return t.Text == newest.text && (t.Follows != blocks || newest.isKeyframe) })
		if found >= 0 {
			w.memory.TakenOut = known[found]
		}
		if isRedraw || found >= 0 {
			if m.isOnlyFrame() {
				whole = append(whole, at)
			} else if newest.isBare && newest.part == len(m.parts)-1 && w.model.alternates {
				w.kept.removeParts(at, append(make([]bool, newest.part), true))
			}
		}
		if !isRedraw {
			break
		}
	}
	w.kept.remove(whole)
}
