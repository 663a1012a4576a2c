package mockprovider

import (
	"cmp"
	"slices"
	"time"
)

const (
	lookBack          = 20 // blocks that Anthropic tries for each marker, the marked one among them
	mostMatched       = 80 // breakpoints that OpenAI tries
	hourWritePrice    = 2
	halfDayWritePrice = 2.5
)

// A Bill is a request's tokens. Input is the sum of Uncached, Read and Written.
type Bill struct {
	Input      int     `json:"input"`
	Uncached   int     `json:"uncached"`
	Read       int     `json:"read"`
	Written    int     `json:"written"`
	Written1h  int     `json:"written_1h"`  // a part of Written
	Written12h int     `json:"written_12h"` // another
	Output     int     `json:"output"`
	Cost       float64 `json:"cost"` // of the input, in uncached tokens
}

// A cache is the prefixes that have been written.
type cache map[prefix]lease

type lease struct{ lasts, expires time.Duration }

// A boundary is the end of one block of a prompt.
type boundary struct {
	prefix   prefix
	tokens   int // up to here
	marker   string
	markable bool
	endsTurn bool // it ends a user or tool message
	inSystem bool // only tools and system text come before it
}

func boundaries(r *request, p prompt) []boundary {
	at := boundary{prefix: prefix(0).then(message{}, block{name: r.provider, text: r.model}), inSystem: true}
	all := make([]boundary, 0, len(p.messages))
	for _, m := range p.messages {
		for i, b := range m.blocks {
			at = boundary{
				prefix: at.prefix.then(m, b), tokens: at.tokens + b.tokens, marker: b.marker, markable: canCarryMarker(r, m, b),
				endsTurn: i == len(m.blocks)-1 && (m.role == user || m.role == tool), inSystem: at.inSystem && m.role == system,
			}
			if len(b.inner) > 0 {
				at.marker = cmp.Or(at.marker, b.inner[len(b.inner)-1])
			}
			all = append(all, at)
		}
	}
	return all
}

// bill reads from the cache and writes to it.
func (c cache) bill(r *request, p prompt, now time.Duration, sharedSystem bool) Bill {
	all := boundaries(r, p)
	var tried, written []boundary
	switch {
	case r.uncached:
	case r.traits.cache == markedBlocks:
		tried, written = byMarkers(all, r.autoMarker)
	case r.traits.cache == breakpoints:
		tried, written = byBreakpoints(all, r.explicitCache, r.breakpointTTL)
	case r.traits.cache == longestPrefix:
		tried, written = all, all
	}
	live := func(at boundary) bool {
		held, found := c[at.prefix]
		return found && (now < held.expires || sharedSystem && at.inSystem)
	}
	var hit boundary
	for _, at := range slices.Backward(tried) {
		if at.tokens > hit.tokens && live(at) {
			hit = at
		}
	}
	bill, read := Bill{Input: p.size(), Read: hit.tokens}, c[hit.prefix]
	if hit.tokens > 0 {
		c[hit.prefix] = lease{read.lasts, now + read.lasts}
	}
	for _, at := range written {
		if at.tokens < r.traits.least {
			continue
		}
		lasts := cmp.Or(lifetimes[at.marker], r.traits.lasts)
		switch {
		case at.tokens <= bill.Read && live(at): // a longer life has to be paid for, and a read pays for none
			lasts = c[at.prefix].lasts
		case at.tokens <= bill.Read:
			lasts = min(lasts, read.lasts)
		case r.traits.cache != longestPrefix:
			bill.Written = max(bill.Written, at.tokens-bill.Read)
			switch at.marker {
			case oneHour:
				bill.Written1h = bill.Written
			case halfDay:
				bill.Written12h = bill.Written
			}
		}
		c[at.prefix] = lease{lasts, now + lasts}
	}
	bill.Uncached = bill.Input - bill.Read - bill.Written
	bill.Cost = float64(bill.Uncached) + r.traits.readPrice*float64(bill.Read) + hourWritePrice*float64(bill.Written1h) +
		halfDayWritePrice*float64(bill.Written12h) + r.traits.writePrice*float64(bill.Written-bill.Written1h-bill.Written12h)
	return bill
}

// byMarkers is Anthropic's rule, and Bedrock's.
func byMarkers(all []boundary, autoMarker string) (tried, written []boundary) {
	for i, at := range slices.Backward(all) {
		if at.markable && autoMarker != "" {
			all[i].marker = autoMarker
			break
		}
	}
	for i, at := range all {
		if at.marker != "" {
			tried = append(tried, all[max(0, i+1-lookBack):i+1]...)
			written = append(written, at)
		}
	}
	return tried, written
}

// byBreakpoints is OpenAI's rule from 5.6 on. In explicit mode only the request's own markers can hit.
func byBreakpoints(all []boundary, explicit bool, ttl string) (tried, written []boundary) {
	var implicit []boundary
	for _, at := range all {
		if at.marker != "" {
			written = append(written, at)
		}
		if at.endsTurn && !explicit {
			implicit = append(implicit[:0], at)
			implicit[0].marker = cmp.Or(at.marker, ttl)
		}
		if at.marker != "" || at.endsTurn && !explicit {
			tried = append(tried, at)
		}
	}
	return latest(tried, mostMatched), append(latest(written, mostMarkers-len(implicit)), implicit...)
}

func latest(all []boundary, most int) []boundary { return all[max(0, len(all)-most):] }
