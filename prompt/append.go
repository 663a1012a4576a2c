package prompt

import (
	"context"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe"
)

func (w *work) append(ctx context.Context) error {
	isBound := func(m *message) bool { return m.isSigned || m.isItem && w.model.mayBind }
	if w.canVanish = !w.model.binds && !slices.ContainsFunc(w.kept.messages, isBound); w.canVanish {
		w.takeOutTransient()
	}
	p, err := w.findPlace(&w.kept)
	if err != nil {
		return err
	}
	if err := w.makeFrame(ctx, scan(w.kept.messages), w.chooseByPolicy); err != nil {
		return err
	}
	how, err := w.settle(p, w.kept.before(p.at).hasResult)
	if err != nil {
		return err
	}
	if w.memory.Appended = 0; how == asUser || how == asSystem {
		if w.model.alternates {
			p = w.open(p)
		}
		if w.put(&w.kept, p, how, false); w.Frame.Transient {
			w.memory.Appended, w.memory.AppendedOn = hashOf(strings.TrimRight(w.Frame.Text, whiteSpace)), len(w.held.blocks)
		}
	}
	return nil
}

// takeOutTransient removes every bare frame under stateless-redraw, and otherwise the transient one that Append
// added last. That stays if it is no longer the newest, since another process has built on it.
func (w *work) takeOutTransient() {
	isRedraw := w.policy == kernelframe.StatelessRedraw
	if !isRedraw && w.memory.Appended == 0 {
		return
	}
	// A kept frame may have the same text as a transient one that has gone already.
	isExtra := len(scan(w.kept.messages).blocks) != w.memory.AppendedOn
	var whole []int
	for at, m := range slices.Backward(w.kept.messages) {
		if !m.hasFrame() {
			continue
		}
		newest := m.marks[0]
		if isRedraw || newest.text == w.memory.Appended && (isExtra || newest.isKeyframe) {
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
