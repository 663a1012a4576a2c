// Package history reads the messages about to be sent to a model: which frames they hold, and whether
// one can go at their end. sdk/vectors.json states the rules. Of the notation it knows only the lead
// lines, that a kernel block ends at the first blank line, and how the lines of a pane start.
package history

import (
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

// Ledger is the frames that one conversation has issued since its last keyframe. The zero Ledger has none.
type Ledger struct {
	issued []string // kernel blocks less their final newlines, the keyframe first
	cache  readingCache
}

// Issue records a frame.
func (l *Ledger) Issue(text string) {
	if strings.HasPrefix(text, KeyframeLead) {
		l.issued = slices.Delete(l.issued, 0, len(l.issued))
		clear(l.cache)
	}
	block, _, hasPanes := strings.Cut(text, "\n\n")
	if hasPanes {
		block = strings.Clone(block) // so that the panes' memory can be freed
	}
	l.issued = append(l.issued, strings.TrimSuffix(block, "\n"))
}

// Scan looks for the issued frames from the newest message back, and reads none before the keyframe.
func (l *Ledger) Scan(messages List) Miss {
	wanted := l.issued
	for i := messages.Len() - 1; i >= 0 && len(wanted) > 0; i-- {
		for _, found := range l.cache.read(messages, i).marks {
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
	}
	return NoKeyframe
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
