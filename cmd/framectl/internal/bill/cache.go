package bill

import (
	"math"
	"time"

	"github.com/kernelframe/kernelframe/prompt"
)

// marking is how a request asks for its history to be cached. Its system prompt always is.
type marking int

const (
	unmarked marking = iota
	usual
	anHour
)

// request is the tokens of one call of the model.
type request struct {
	system, history int
	passing         int // after the history, in this request only
	same            int // how much of the history's start is as it was in the last request
}

// cache is a provider's, for one conversation. Other users keep the system prompt in it.
type cache struct {
	prompt.Terms
	gap time.Duration

	total  float64
	cached int // of the last request
	isWarm bool
}

// charge bills a request, and returns the tokens that were read and written.
func (c *cache) charge(r request, asked marking) (read, written int) {
	cacheable := func(prefix int) int {
		if prefix < c.Least {
			return 0
		}
		return prefix
	}
	end, lasts, write := cacheable(r.system+r.history), c.Lasts, c.Write
	if asked == unmarked {
		end = cacheable(r.system)
	}
	if asked == anHour {
		lasts, write = time.Hour, c.HourlyWrite
	}
	read = cacheable(min(r.system, c.cached))
	if same := r.system + r.same; c.isWarm && (same >= c.cached || !c.HasMarkers) { // a marker's entry is read whole or not at all
		read = cacheable(min(same, c.cached, end))
	}
	written = max(end-read, 0)
	c.total += c.Read*float64(read) + write*float64(written) + float64(r.system+r.history+r.passing-read-written)
	c.cached, c.isWarm = end, c.gap < lasts
	return read, written
}

// row returns a row of no turns.
func (t Terms) row(name, about, called string) Row {
	c := cache{Terms: t.model(), gap: t.TurnGap}
	row := Row{Name: name, About: about, called: called, caches: []cache{unmarked: c, usual: c, anHour: c}}
	if c.HourlyWrite == 0 {
		row.caches = row.caches[:anHour]
	}
	return row
}

// charge bills a turn that adds so many tokens of state to the history. The user builds the conversation,
// and marks it in whichever one way is cheapest.
func (row *Row) charge(r request, tokens int) {
	if r.same == 0 {
		row.stored = 0
	}
	r.same, r.history, row.stored = r.same+row.stored, r.history+row.stored+tokens, row.stored+tokens
	row.Total = math.Inf(1)
	for asked := range row.caches {
		row.caches[asked].charge(r, marking(asked))
		row.Total = min(row.Total, row.caches[asked].total)
	}
}

// stateless returns the request of a turn, from 1, with no state in it.
func (t Terms) stateless(turn int) request {
	earlier := turn - 1
	if t.CompactEvery > 0 {
		earlier %= t.CompactEvery
	}
	words := earlier * (questionTokens + t.TurnTokens)
	return request{system: t.PromptTokens, history: words + questionTokens, same: max(words-t.TurnTokens, 0)}
}
