package history

import (
	"reflect"
	"slices"
	"strings"
)

// WithoutTransient returns messages less the transient frame text, if that is their newest frame.
// Otherwise it stays, since another process has built on it.
func (l *Ledger) WithoutTransient(messages List, text string) List {
	for i := messages.Len() - 1; i >= 0 && text != ""; i-- {
		message := l.cache.read(messages, i)
		if !slices.ContainsFunc(message.marks, func(m mark) bool { return m.frame != "" }) {
			continue
		}
		if !message.isOnlyFrame || !sameText(message.marks[0].frame, text) {
			break
		}
		rest := messages.without(func(at int) bool { return at == i })
		if l.Scan(messages) == "" && l.Scan(rest) != "" {
			break // the transient frame is gone already, and this is a kept one with the same text
		}
		return rest
	}
	return messages
}

// WithoutFrames returns messages less every one that is nothing but a frame.
func (l *Ledger) WithoutFrames(messages List) List {
	return messages.without(func(i int) bool { return l.cache.read(messages, i).isOnlyFrame })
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
