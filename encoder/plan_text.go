package encoder

import (
	"strings"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// leastCue is the fewest characters that a line is known by, so that a reader can tell it at a glance.
const leastCue = 16

// hunk says that what stands between two places in the held text gives way to that in the new one.
type hunk struct{ from, to match }

// planText returns the edits of a text's lines, or none if a reader could not find some line. Each
// step's verb is its whole line. mayReword says that edits by words might cost much less.
func (p *planner) planText(held, now *notation.Node) (_ []step, mayReword bool) {
	text, start := locator{notation.LineFinder{Lines: held.Members}}, p.steps.mark()
	hunks := p.changedMembers(held.Members, now.Members)
	resent, cost := 0, 0 // lines that have not changed, and about what the edits come to
	for _, h := range hunks {
		resent, cost = resent-(h.to.now-h.from.now), cost+stepCost+leastCue*min(h.to.held-h.from.held, 2)
		for _, line := range now.Members[h.from.now:h.to.now] {
			mayReword = mayReword || len(line.Text) >= longText && h.from.held < h.to.held
			cost += len(line.Text) + 1
		}
	}
	if cost > stepCost+wholeCost(now.Members, cost) {
		return nil, mayReword
	}
	hunks = text.widen(hunks)
	for _, h := range hunks {
		resent += h.to.now - h.from.now
		p.steps.add(step{verb: verb(text.describe(h)), members: now.Members[h.from.now:h.to.now], replaces: held.Members[h.from.held:h.to.held]})
	}
	return p.steps.since(start), mayReword || len(hunks) == 0 || resent > 4*len(hunks)
}

// changedMembers aligns two texts or lists, and returns where they differ.
func (p *planner) changedMembers(held, now []notation.Node) (hunks []hunk) {
	start, end := 0, match{len(held), len(now)}
	for start < min(end.held, end.now) && notation.Equal(&held[start], &now[start]) {
		start++
	}
	for start < min(end.held, end.now) && notation.Equal(&held[end.held-1], &now[end.now-1]) {
		end = match{end.held - 1, end.now - 1}
	}
	held, now = held[start:end.held], now[start:end.now]
	p.heldIndex.Reset(held)
	p.heldIDs, p.nowIDs = identify(p.heldIDs[:0], &p.heldIndex, held), identify(p.nowIDs[:0], &p.heldIndex, now)
	from := match{start, start}
	for _, to := range append(p.common(p.heldIDs, p.nowIDs), match{len(held), len(now)}) {
		if to = (match{start + to.held, start + to.now}); to != from {
			hunks = append(hunks, hunk{from, to})
		}
		from = to.next()
	}
	return hunks
}

// locator finds words that lead a reader to a line of a text.
type locator struct{ notation.LineFinder }

// cue quotes as much of a line's start as no other line has, up to the end of a word.
func (l *locator) cue(line int) string {
	words, end := notation.Unindent(l.Lines[line].Text), 0
	for range leastCue {
		_, size := utf8.DecodeRuneInString(words[end:])
		end += size
	}
	for ; end < len(words); end += end / 4 {
		if space := strings.IndexByte(words[end:], ' '); space >= 0 && space < longestWord {
			end += space
		}
		if end = wordEnd(words, end); len(words)-end <= leastCue/2 {
			break
		}
		if _, count := l.Fitting(words[:end], true); count == 1 {
			return notation.Quote(words[:end]) + "..."
		}
	}
	return notation.Quote(words)
}

func (l *locator) canFind(line int) bool {
	words := notation.Unindent(l.Lines[line].Text)
	_, count := l.Fitting(words, false)
	return words != "" && count == 1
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
			if at == 0 || at == len(l.Lines) || l.canFind(at-1) {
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
			if h.to.held == len(l.Lines) {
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
	case first == len(l.Lines):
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
