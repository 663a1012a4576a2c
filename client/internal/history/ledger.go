// Package history reads the messages about to be sent to a model: which frames they hold, and whether
// one can go at their end. sdk/vectors.json states the rules. Of the notation it knows only the lead
// lines, that a kernel block ends at the first blank line, and how the lines of a pane start.
package history

import (
	"iter"
	"slices"
	"strings"
)

// The first line of a frame is one of these.
const (
	KeyframeLead = "KERNEL (complete; replaces all earlier kernel state)"
	DeltaLead    = "KERNEL DELTA (unlisted fields unchanged)"
)

const whiteSpace = " \t\r\n"

// Miss is why messages do not hold the issued frames. It is empty if they do.
type Miss string

// The misses.
const (
	NoKeyframe   Miss = "no_keyframe"
	FrameMissing Miss = "frame_missing"
	ForeignFrame Miss = "foreign_frame"
)

// Ledger is the kept frames that one conversation builds on, from their keyframe on. The zero Ledger has none.
type Ledger struct {
	issued []string // kernel blocks less their final newlines, the keyframe first
	cache  readingCache
}

// IsEmpty reports whether no frame is recorded.
func (l *Ledger) IsEmpty() bool { return len(l.issued) == 0 }

// Issue records a kept frame.
func (l *Ledger) Issue(text string) {
	if strings.HasPrefix(text, KeyframeLead) {
		l.issued = slices.Delete(l.issued, 0, len(l.issued))
		clear(l.cache)
	}
	l.issued = append(l.issued, entryFor(text))
}

// Adopt replaces the record with a transcript that the server has resumed from.
func (l *Ledger) Adopt(transcript Transcript) {
	l.issued = make([]string, len(transcript.frames))
	for i, frame := range transcript.frames {
		l.issued[i] = entryFor(frame)
	}
}

func entryFor(text string) string {
	block, _, hasPanes := strings.Cut(text, "\n\n")
	if hasPanes {
		block = strings.Clone(block) // so that the panes' memory can be freed
	}
	return strings.TrimSuffix(block, "\n")
}

// Scan looks for the issued frames from the newest message back, and reads none before the keyframe.
func (l *Ledger) Scan(messages List) Miss { return l.scan(messages, l.issued) }

// ScanWith is Scan for the issued frames and then the frame transient, unless that is empty.
func (l *Ledger) ScanWith(messages List, transient string) Miss {
	at, showing := l.showing(messages)
	switch {
	case transient == "":
		return l.Scan(messages)
	case sameText(showing, transient) && strings.HasPrefix(transient, KeyframeLead):
		return ""
	case sameText(showing, transient):
		return l.Scan(messages.without(func(i int) bool { return i == at }))
	case strings.HasPrefix(transient, KeyframeLead):
		return l.scan(messages, []string{entryFor(transient)})
	}
	return l.scan(messages, append(slices.Clip(l.issued), entryFor(transient)))
}

func (l *Ledger) scan(messages List, wanted []string) Miss {
	if len(wanted) == 0 {
		return NoKeyframe
	}
	for found := range l.marks(messages) {
		older, newest := wanted[:len(wanted)-1], wanted[len(wanted)-1]
		switch {
		case found.miss != "":
			return found.miss
		case found.holds(newest):
			if wanted = older; len(wanted) == 0 {
				return ""
			}
		case slices.ContainsFunc(older, found.holds):
			return FrameMissing
		default:
			return ForeignFrame
		}
	}
	return NoKeyframe
}

// marks gives the messages' marks, the newest first, but none of a message that is cleared or about to be.
func (l *Ledger) marks(messages List) iter.Seq[mark] {
	return func(yield func(mark) bool) {
		followed := false
		for i := messages.Len() - 1; i >= 0; i-- {
			message := l.cache.read(messages, i)
			if message.clears && followed {
				continue
			}
			followed = followed || message.role == user || message.role == assistant
			for _, found := range message.marks {
				if !yield(found) {
					return
				}
			}
		}
	}
}

// showing returns the newest frame in a clear_at message that no user message has cleared yet, if there is one.
func (l *Ledger) showing(messages List) (at int, frame string) {
	for i := messages.Len() - 1; i >= 0; i-- {
		if message := l.cache.read(messages, i); message.role == user {
			break
		} else if message.clearingFrame != "" {
			return i, message.clearingFrame
		}
	}
	return -1, ""
}

// mark is something in a message that bears on the scan: a frame where one may stand, or else a miss.
type mark struct {
	frame string
	miss  Miss
}

func (m mark) holds(block string) bool {
	rest, found := strings.CutPrefix(m.frame, block)
	return found && (strings.HasPrefix(rest, "\n\n") || strings.TrimLeft(rest, whiteSpace) == "")
}

func startsWithLead(text string) bool {
	return strings.HasPrefix(text, DeltaLead) || strings.HasPrefix(text, KeyframeLead)
}
