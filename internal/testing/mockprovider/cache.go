package mockprovider

import "slices"

const (
	lookBack         = 20 // blocks that Anthropic tries for each marker, the marked one among them
	mostMatched      = 80 // breakpoints that OpenAI tries
	hourlyWritePrice = 2
)

// A Bill is a request's tokens. Input is the sum of Uncached, Read and Written.
type Bill struct {
	Input     int     `json:"input"`
	Uncached  int     `json:"uncached"`
	Read      int     `json:"read"`
	Written   int     `json:"written"`
	Written1h int     `json:"written_1h"` // a part of Written
	Output    int     `json:"output"`
	Cost      float64 `json:"cost"` // of the input, in uncached tokens
}

// A cache is the prefixes that have been written. They never expire.
type cache map[prefix]bool

// A boundary is the end of one block of a prompt.
type boundary struct {
	prefix   prefix
	tokens   int // up to here
	marker   string
	markable bool
	endsTurn bool // it ends a user or tool message
}

func boundaries(r *request, p prompt, count func(string) int) []boundary {
	at := boundary{prefix: prefix{}.then(message{}, block{name: r.provider, text: r.model})}
	var all []boundary
	for _, m := range p.messages {
		for i, b := range m.blocks {
			at = boundary{
				prefix: at.prefix.then(m, b), tokens: at.tokens + sizeOf(m.blocks[i:i+1], count), marker: b.marker,
				markable: canCarryMarker(r, m, b), endsTurn: i == len(m.blocks)-1 && (m.role == user || m.role == tool),
			}
			all = append(all, at)
		}
	}
	return all
}

// bill reads from the cache and writes to it.
func (c cache) bill(r *request, p prompt, count func(string) int) Bill {
	all := boundaries(r, p, count)
	var tried, written []boundary
	switch r.traits.cache {
	case markedBlocks:
		tried, written = byMarkers(all, r.autoMarker)
	case breakpoints:
		tried, written = byBreakpoints(all, r.explicitCache)
	case longestPrefix:
		tried, written = all, all
	}
	bill := Bill{Input: p.size(count)}
	for _, at := range tried {
		if c[at.prefix] {
			bill.Read = max(bill.Read, at.tokens)
		}
	}
	for _, at := range written {
		if at.tokens < r.traits.least {
			continue
		}
		c[at.prefix] = true
		if r.traits.cache != longestPrefix {
			bill.Written = max(bill.Written, at.tokens-bill.Read)
		}
		if at.marker == oneHour {
			bill.Written1h = bill.Written
		}
	}
	bill.Uncached = bill.Input - bill.Read - bill.Written
	bill.Cost = float64(bill.Uncached) + r.traits.readPrice*float64(bill.Read) +
		r.traits.writePrice*float64(bill.Written-bill.Written1h) + hourlyWritePrice*float64(bill.Written1h)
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
func byBreakpoints(all []boundary, explicit bool) (tried, written []boundary) {
	var implicit []boundary
	for _, at := range all {
		if at.marker != "" {
			written = append(written, at)
		}
		if at.endsTurn && !explicit {
			implicit = []boundary{at}
		}
		if at.marker != "" || at.endsTurn && !explicit {
			tried = append(tried, at)
		}
	}
	return latest(tried, mostMatched), append(latest(written, mostMarkers-len(implicit)), implicit...)
}

func latest(all []boundary, most int) []boundary { return all[max(0, len(all)-most):] }
