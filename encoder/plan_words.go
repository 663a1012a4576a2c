package encoder

import (
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/internal/notation"
)

const (
	// longText is the size from which a string or a line is edited by words. A shorter one reads better whole.
	longText = 160
	// leastWords is the fewest bytes that an edit quotes, and longestWord the most that it takes for one word.
	leastWords, longestWord = 12, 24
	// shortGap is the most unchanged bytes between two edits that are cheaper to send again.
	shortGap = 24
	// apart stands between texts that are searched together. No text has this byte.
	apart = "\xff"
)

func isText(n *notation.Node) bool {
	return n.Kind == notation.Lines || n.Kind == notation.Scalar && len(n.Text) >= longText && !notation.ReadsAsNumber(n.Text)
}

// appendTexts appends every text and scalar at or beneath n.
func appendTexts(texts []string, n *notation.Node) []string {
	if n.IsSingle() {
		return append(texts, n.Content())
	}
	for i := range n.Members {
		texts = appendTexts(texts, &n.Members[i])
	}
	return texts
}

// planWords returns edits that turn old into now, each of which quotes words that stand once among those
// searched. It returns none unless they save a third of the alternative's cost.
func (p *planner) planWords(old, now string, among *searcher, alternative int) []step {
	start, cost := p.steps.mark(), 0
	for _, h := range widenWords(p.differences(old, now), old, among) {
		words := old[h.from.held:h.to.held]
		if cost += 2*stepCost + len(words) + h.to.now - h.from.now; 3*cost > 2*alternative {
			return nil
		}
		line := "changed the words " + notation.Quote(words) + " to " + notation.Quote(now[h.from.now:h.to.now])
		p.steps.add(step{verb: verb(line), rewords: true})
	}
	return p.steps.since(start)
}

// differences cuts old into blocks, finds as many of them in now as keep their order, and returns what
// differs between those. A block is long enough not to come again by chance.
func (p *planner) differences(old, now string) (hunks []hunk) {
	size := 2*bits.Len(uint(len(old))) + 8
	blocks := make(map[string]int, len(old)/size) // the position + 1, or -1 if the block stands twice
	for at := 0; at+size <= len(old); at += size {
		if block := old[at : at+size]; blocks[block] == 0 {
			blocks[block] = at + 1
		} else {
			blocks[block] = -1
		}
	}
	var found []match
	for at := (match{}); at.now+size <= len(now); at.now++ {
		block := now[at.now : at.now+size]
		if !strings.HasPrefix(old[at.held:], block) {
			if blocks[block] <= 0 {
				continue
			}
			at.held = blocks[block] - 1
		}
		found, at = append(found, at), match{at.held + size, at.now + size - 1}
	}
	var from match
	for _, next := range append(p.rising(nil, found), match{len(old), len(now)}) {
		if next.held < from.held { // a block that now has twice
			continue
		}
		same := notation.CommonStart(old[from.held:next.held], now[from.now:next.now])
		h := hunk{match{from.held + same, from.now + same}, next}
		for h.to.held > h.from.held && h.to.now > h.from.now && old[h.to.held-1] == now[h.to.now-1] {
			h.to = match{h.to.held - 1, h.to.now - 1}
		}
		if from = (match{min(next.held+size, len(old)), next.now + size}); h.from != h.to {
			hunks = append(hunks, h)
		}
	}
	return hunks
}

// widenWords takes whole words from both sides into each hunk, twice as many each time, until its old
// words stand only once. It returns nil if some never do.
func widenWords(hunks []hunk, old string, among *searcher) (wide []hunk) {
	for len(hunks) > 0 {
		h := hunks[0]
		hunks = hunks[1:]
		for more := 1; ; more *= 2 {
			from, to := wordStart(old, h.from.held-more), wordEnd(old, h.to.held+more)
			for len(hunks) > 0 && to+shortGap >= hunks[0].from.held {
				h.to, hunks = hunks[0].to, hunks[1:]
				to = max(to, wordEnd(old, h.to.held+1))
			}
			joined := false // with words that stand once, so that the whole does too
			for last := len(wide) - 1; last >= 0 && from <= wide[last].to.held; last-- {
				h.from, from, wide, joined = wide[last].from, wide[last].from.held, wide[:last], true
			}
			h = hunk{match{from, h.from.now + from - h.from.held}, match{to, h.to.now + to - h.to.held}}
			if joined || to-from >= leastWords && among.count(old[from:to]) == 1 {
				break
			} else if to-from == len(old) {
				return nil
			}
		}
		wide = append(wide, h)
	}
	return wide
}

func inWord(c byte) bool { return c >= utf8.RuneSelf || c-'0' < 10 || c|0x20-'a' < 26 }

// wordStart and wordEnd move outwards from a place in a text, to the edge of its word.
func wordStart(text string, at int) int {
	at = max(at, 0)
	for far := at - longestWord; at > 0 && (at > far && inWord(text[at-1]) || !utf8.RuneStart(text[at])); {
		at--
	}
	return at
}

func wordEnd(text string, at int) int {
	at = min(at, len(text))
	for far := at + longestWord; at < len(text) && (at < far && inWord(text[at]) || !utf8.RuneStart(text[at])); {
		at++
	}
	return at
}

// rewordList edits the long texts of a list's members that nothing short picks out. The edits come last
// in the list's changes, so it also returns the list that the others must lead to.
func (p *planner) rewordList(held, now *notation.Node) (between *notation.Node, steps []step) {
	pairs := p.pairByTexts(held, now)
	if len(pairs) == 0 {
		return now, nil
	}
	between = &notation.Node{Kind: now.Kind, Members: slices.Clone(now.Members)}
	for _, m := range pairs {
		between.Members[m.now] = held.Members[m.held]
	}
	among := &searcher{text: strings.Join(appendTexts(nil, between), apart)}
	for _, m := range pairs {
		texts := appendTexts(nil, &now.Members[m.now])
		for i, old := range appendTexts(nil, &held.Members[m.held]) {
			if old != texts[i] {
				edits := p.planWords(old, texts[i], among, 2*len(texts[i]))
				if len(edits) == 0 {
					return now, nil
				}
				edits[0].replaces = held.Members[m.held:][:1]
				steps = append(steps, edits...)
			}
		}
	}
	return between, steps
}

// pairByTexts pairs each member that went with the one in its place, if they differ only in long texts.
func (p *planner) pairByTexts(held, now *notation.Node) (pairs []match) {
	if !holdsText(now, 4) {
		return nil
	}
	rows := picker{rows: held.Members}
	pair := func(m match) bool {
		old, member := &held.Members[m.held], &now.Members[m.now]
		if notation.Equal(old, member) || !p.differInWords(old, member) {
			return false
		}
		if s := rows.pick(m.held, member); s == nil || s.moves || len(s.String()) >= longText {
			pairs = append(pairs, m)
		}
		return true
	}
	for _, h := range p.changedMembers(held.Members, now.Members) {
		// Members may have come or gone too, so pairs are counted from both ends.
		for h.from.held < h.to.held && h.from.now < h.to.now && pair(h.from) {
			h.from = h.from.next()
		}
		for h.from.held < h.to.held && h.from.now < h.to.now {
			h.to = match{h.to.held - 1, h.to.now - 1}
			pair(h.to)
		}
	}
	slices.SortFunc(pairs, func(a, b match) int { return a.now - b.now })
	return pairs
}

func holdsText(n *notation.Node, depth int) bool {
	for i := 0; depth > 0 && i < len(n.Members); i++ {
		if member := &n.Members[i]; isText(member) || holdsText(member, depth-1) {
			return true
		}
	}
	return false
}

// differInWords reports whether two nodes are the same but for some words of their long texts.
func (p *planner) differInWords(held, now *notation.Node) bool {
	if isText(held) && isText(now) {
		old, text := held.Content(), now.Content()
		return old == text || len(text) >= longText && len(p.planWords(old, text, &searcher{text: old}, len(text))) > 0
	}
	same := held.Kind == now.Kind && held.Text == now.Text && notation.SameNames(held, now)
	for i := 0; same && i < len(now.Members); i++ {
		same = p.differInWords(&held.Members[i], &now.Members[i])
	}
	return same
}
