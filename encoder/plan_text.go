package encoder

import (
	"strings"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/internal/notation"
)

const (
	// farBelow is how far a repeated line may stand below the unique one that it is found from.
	farBelow = 12
	// leastCue is the fewest bytes that a line is known by, so that a reader can tell it at a glance.
	leastCue = 16
	// shortGap is the most unchanged bytes between two edits that are cheaper to send again.
	shortGap = 24
)

// hunk says that the lines between two places in the held text give way to those in the new one.
type hunk struct{ from, to match }

// planText returns the edits of a text. Each step's verb is its whole line.
func (p *planner) planText(held, now *notation.Node) []step {
	p.heldIndex.Reset(held.Members)
	p.heldIDs, p.nowIDs = identify(p.heldIDs[:0], &p.heldIndex, held.Members), identify(p.nowIDs[:0], &p.heldIndex, now.Members)
	text, start := newLocator(held.Members), p.steps.mark()
	for _, h := range text.widen(hunksBetween(p.common(p.heldIDs, p.nowIDs), held, now)) {
		p.steps.add(step{verb: verb(text.describe(h)), members: now.Members[h.from.now:h.to.now], replaces: held.Members[h.from.held:h.to.held]})
	}
	return p.steps.since(start)
}

func hunksBetween(common []match, held, now *notation.Node) (hunks []hunk) {
	var from match
	gap := 0
	for _, to := range append(common, match{len(held.Members), len(now.Members)}) {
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

// locator finds words that lead a reader to a line of the held text.
type locator struct {
	words []string
	lines []lineFacts
}

type lineFacts struct {
	shared   int // the most bytes that it starts with in common with any other line
	repeated bool
	twin     int // the nearest line above with the same words, or -1
	landmark int // the nearest line above that is unique, or -1
}

func newLocator(lines []notation.Node) locator {
	finder := notation.NewLineFinder(lines)
	l := locator{finder.Words, make([]lineFacts, len(lines))}
	for k, i := range finder.Sorted {
		if l.lines[i].twin = -1; k > 0 {
			before := finder.Sorted[k-1]
			shared := notation.CommonStart(l.words[before], l.words[i])
			l.lines[i].shared, l.lines[before].shared = shared, max(shared, l.lines[before].shared)
			if l.words[before] == l.words[i] {
				l.lines[i].twin, l.lines[i].repeated, l.lines[before].repeated = before, true, true
			}
		}
	}
	landmark := -1
	for i := range l.lines {
		if l.lines[i].landmark = landmark; l.isUnique(i) {
			landmark = i
		}
	}
	return l
}

func (l *locator) isUnique(line int) bool { return !l.lines[line].repeated && l.words[line] != "" }

func (l *locator) canFind(line int) bool {
	facts := l.lines[line]
	return l.isUnique(line) || line == 0 || line == len(l.lines)-1 ||
		facts.landmark >= 0 && line-facts.landmark <= farBelow && l.isFirstBelow(line, facts.landmark)
}

func (l *locator) isFirstBelow(line, above int) bool { return l.lines[line].twin <= above }

// widen takes unchanged lines into each hunk until a reader can find both its ends.
func (l *locator) widen(hunks []hunk) (wide []hunk) {
	for len(hunks) > 0 {
		h := hunks[0]
		hunks = hunks[1:]
		for last := len(wide) - 1; ; last = len(wide) - 1 {
			if last >= 0 && h.from.held <= wide[last].to.held {
				h.from, wide = wide[last].from, wide[:last]
			} else if l.canStart(h) {
				break
			} else {
				h.from = match{h.from.held - 1, h.from.now - 1}
			}
		}
		for l.end(h) == noEnd {
			if h.to = h.to.next(); len(hunks) > 0 && h.to == hunks[0].from {
				h.to, hunks = hunks[0].to, hunks[1:]
			}
		}
		wide = append(wide, h)
	}
	return wide
}

func (l *locator) canStart(h hunk) bool {
	at := h.from.held
	if at == h.to.held {
		return at == 0 || at == len(l.lines) || l.isUnique(at) || l.canFind(at-1)
	}
	return l.canFind(at)
}

// ending is how a hunk's last line is told.
type ending uint8

const (
	noEnd ending = iota
	sameLine
	throughLine
	throughLast
	upToLine
)

func (l *locator) end(h hunk) ending {
	switch first, last := h.from.held, h.to.held-1; {
	case last <= first:
		return sameLine
	case last == len(l.lines)-1:
		return throughLast
	case l.words[last] != "" && l.isFirstBelow(last, first):
		return throughLine
	case l.words[last+1] != "" && l.isFirstBelow(last+1, first):
		return upToLine
	}
	return noEnd
}

func (l *locator) describe(h hunk) string {
	first, last := h.from.held, h.to.held-1
	switch {
	case last >= first:
	case first == len(l.lines):
		return "added at end:"
	case first == 0:
		return "added at start:"
	case l.isUnique(first) && !l.isUnique(last):
		return "added before " + l.find(first) + ":"
	default:
		return "added after " + l.find(last) + ":"
	}
	stretch := l.find(first)
	switch l.end(h) {
	case throughLast:
		stretch += " through last line"
	case throughLine:
		stretch += " through " + l.cueBelow(last, first)
	case upToLine:
		stretch += " up to but not " + l.cueBelow(last+1, first)
	}
	if h.from.now == h.to.now {
		return "removed " + stretch
	}
	return "changed " + stretch + " to:"
}

func (l *locator) find(line int) string {
	switch facts := l.lines[line]; {
	case l.isUnique(line):
		return cue(l.words[line], facts.shared)
	case line == 0:
		return "first line"
	case line == len(l.lines)-1:
		return "last line"
	default:
		return l.cueBelow(line, facts.landmark) + " below " + l.find(facts.landmark)
	}
}

func (l *locator) cueBelow(line, above int) string {
	if l.isUnique(line) {
		return l.find(line)
	}
	shared := 0
	for _, words := range l.words[above+1 : line] {
		shared = max(shared, notation.CommonStart(words, l.words[line]))
	}
	return cue(l.words[line], shared)
}

// cue quotes more of a line than it shares with others, up to the end of a word.
func cue(words string, shared int) string {
	end := min(max(shared+1, leastCue), len(words))
	if space := strings.IndexByte(words[end:], ' '); space >= 0 && space < leastCue {
		end += space
	}
	for end < len(words) && !utf8.RuneStart(words[end]) {
		end++
	}
	if len(words)-end <= leastCue/2 {
		return notation.Quote(words)
	}
	return notation.Quote(words[:end]) + "..."
}
