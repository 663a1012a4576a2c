package history

import (
	"reflect"
	"strings"
)

// WithoutTransient returns messages less the transient frame text, if that is their newest frame.
// Otherwise it stays, since another process has built on it. bound says that signed thinking keeps it there.
func (l *Ledger) WithoutTransient(messages List, text string, rules Rules) (rest List, bound bool) {
	for i := messages.Len() - 1; i >= 0 && text != ""; i-- {
		message := l.cache.read(messages, i)
		if !message.hasFrame() {
			continue
		}
		if !sameText(message.marks[0].frame, text) {
			break
		}
		rest, bound := l.withoutFramesAt(messages, rules, func(at int) bool { return at == i })
		if l.Scan(messages) == "" && l.Scan(rest) != "" {
			break // the transient frame is gone already, and this is a kept one with the same text
		}
		return rest, bound
	}
	return messages, false
}

// WithoutFrames is WithoutTransient for every frame that stands alone, or that ends a message which it joined.
func (l *Ledger) WithoutFrames(messages List, rules Rules) (rest List, bound bool) {
	return l.withoutFramesAt(messages, rules, func(int) bool { return true })
}

func (l *Ledger) withoutFramesAt(messages List, rules Rules, chosen func(i int) bool) (rest List, bound bool) {
	rest = messages.without(func(int) bool { return false })
	whole, signed := map[int]bool{}, false
	for i := messages.Len() - 1; i >= 0; i-- {
		message := l.cache.read(messages, i)
		signed = signed || message.isSigned || message.mayBind && rules.NoModel
		switch joined := message.endsInFrame && rules.alternate(); {
		case !chosen(i) || !message.isOnlyFrame && !joined:
		case signed:
			return messages, true
		case !joined:
			whole[i] = true
		default:
			if shorter, err := withoutLastPart(messages.slice.Index(i)); err == nil {
				rest.slice.Index(i).Set(shorter)
			}
		}
	}
	return rest.without(func(i int) bool { return whole[i] }), false
}

// WithoutUnanswered returns messages less the clear_at frames at their end, on which no reply was built.
func (l *Ledger) WithoutUnanswered(messages List) List {
	for i := messages.Len() - 1; i >= 0; i-- {
		if message := l.cache.read(messages, i); message.role != system {
			break
		} else if message.clearingFrame != "" {
			messages = messages.without(func(at int) bool { return at == i })
		}
	}
	return messages
}

// without makes a copy, since a fork of the history may share the slice's memory.
func (l List) without(drop func(i int) bool) List {
	rest := reflect.MakeSlice(l.slice.Type(), l.Len(), l.Len()+1)
	kept := 0
	for i := range l.Len() {
		if !drop(i) {
			rest.Index(kept).Set(l.slice.Index(i))
			kept++
		}
	}
	return List{rest.Slice(0, kept)}
}

func sameText(a, b string) bool {
	return strings.TrimRight(a, whiteSpace) == strings.TrimRight(b, whiteSpace)
}
