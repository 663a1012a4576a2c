package encoder

import (
	"strings"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/internal/notation"
)

const (
	// leastCue is the fewest characters that a line is known by, so that a reader can tell it at a glance.
	leastCue = 16
	// shortGap is the most unchanged bytes between two edits that are cheaper to send again.
	shortGap = 24
)

// hunk says that what stands between two places in the held text gives way to that in the new one.
type hunk struct{ from, to match }

// planText returns the edits of a text's lines, or none if a reader could not find some line. Each
// step's verb is its whole line. mayReword says that edits by words might cost much less.
func (p *planner) planText(held, now *notation.Node) (_ []step, mayReword bool) {
	text, start := newLocator(held.Members), p.steps.mark()
	hunks := hunksBetween(p.commonMembers(held, now), held)
	resent := 0 // lines that have not changed
	for _, h := range hunks {
		resent -= h.to.now - h.from.now
		for _, line := range now.Members[h.from.now:h.to.now] {
			mayReword = mayReword || len(line.Text) >= longText && h.from.held < h.to.held
		}
	}
	hunks = text.widen(hunks)
	for _, h := range hunks {
		resent += h.to.now - h.from.now
		p.steps.add(step{verb: verb(text.describe(h)), members: now.Members[h.from.now:h.to.now], replaces: held.Members[h.from.held:h.to.held]})
	}
	return p.steps.since(start), mayReword || len(hunks) == 0 || resent > 4*len(hunks)
}

// commonMembers aligns two texts or lists. The last match is their ends.
func (p *planner) commonMembers(held, now *notation.Node) []match {
	p.heldIndex.Reset(held.Members)
	p.heldIDs, p.nowIDs = identify(p.heldIDs[:0], &p.heldIndex, held.Members), identify(p.nowIDs[:0], &p.heldIndex, now.Members)
	return append(p.common(p.heldIDs, p.nowIDs), match{len(held.Members), len(now.Members)})
}

func hunksBetween(common []match, held *notation.Node) (hunks []hunk) {
	var from match
	gap := 0
	for _, to := range common {
		if to != from {
			if last := len(hunks) - 1; last >= 0 && gap <= shortGap {
				hunks[last].to = to
			} else {
				hunks = append(hunks, hunk{from, to})
			}
			gap = 0
		}
		if from = to.next(); to.held < len(held.Members) {
			gap += len(held.Members[to.held].Text) + 6
		}
	}
	return hunks
}

// locator finds words that lead a reader to a line of a text.
type locator struct {
	lines []notation.Node
	words searcher
}

func newLocator(lines []notation.Node) *locator {
	return &locator{lines, searcher{text: notation.Unindented(lines)}}
}

// cue quotes as much of a line's start as no other line has, up to the end of a word. It is "" if the
// line is blank, or stands twice.
func (l *locator) cue(line int) string {
	words, end := notation.Unindent(l.lines[line].Text), 0
	if words == "" || l.words.count("\n"+words+"\n") > 1 {
		return ""
	}
	for range leastCue {
		_, size := utf8.DecodeRuneInString(words[end:])
		end += size
	}
	for ; end < len(words); end += end / 4 {
		if space := strings.IndexByte(words[end:], ' '); space >= 0 && space < longestWord {
			end += space
		}
		if end = wordEnd(words, end); len(words)-end > leastCue/2 && l.words.count("\n"+words[:end]) == 1 {
			return notation.Quote(words[:end]) + "..."
		}
	}
	return notation.Quote(words)
}

func (l *locator) canFind(line int) bool {
	words := notation.Unindent(l.lines[line].Text)
	return words != "" && l.words.count("\n"+words+"\n") == 1
}

// widen takes unchanged lines into each hunk until a reader can find both its ends. It returns nil if
// that cannot be done.
func (l *locator) widen(hunks []hunk) (wide []hunk) {
	for len(hunks) > 0 {
		h := hunks[0]
		hunks = hunks[1:]
		extend := func() {
			if h.to = h.to.next(); len(hunks) > 0 && h.to == hunks[0].from {
				h.to, hunks = hunks[0].to, hunks[1:]
			}
		}
		if at := h.from.held; at == h.to.held {
			if at == 0 || at == len(l.lines) || l.canFind(at-1) {
				wide = append(wide, h)
				continue
			}
			extend()
		}
		for {
			if last := len(wide) - 1; last >= 0 && h.from.held <= wide[last].to.held {
				h.from, wide = wide[last].from, wide[:last]
			} else if l.canFind(h.from.held) {
				break
			} else if h.from = (match{h.from.held - 1, h.from.now - 1}); h.from.held < 0 {
				return nil
			}
		}
		for ; !l.canFind(h.to.held - 1); extend() {
			if h.to.held == len(l.lines) {
				return nil
			}
		}
		wide = append(wide, h)
	}
	return wide
}

func (l *locator) describe(h hunk) string {
	first, last := h.from.held, h.to.held-1
	switch {
	case last >= first:
	case first == len(l.lines):
		return "added at end:"
	case first == 0:
		return "added at start:"
	default:
		return "added after " + l.cue(last) + ":"
	}
	stretch := l.cue(first)
	if last > first {
		stretch += " through " + l.cue(last)
	}
	if h.from.now == h.to.now {
		return "removed " + stretch
	}
	return "changed " + stretch + " to:"
}
