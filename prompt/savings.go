package prompt

import (
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe"
)

// Savings are input tokens, each weighted by its price over that of an uncached one.
type Savings struct {
	Billed float64
	// Baseline is the bill with the state as minified JSON at the end of each request, and the rest as well cached.
	// The JSON is not stored, unless the provider lets no message vanish.
	Baseline float64
	Turns    int
}

// Add adds other turns.
func (s *Savings) Add(other Savings) {
	s.Billed, s.Baseline, s.Turns = s.Billed+other.Billed, s.Baseline+other.Baseline, s.Turns+other.Turns
}

// Model names the family and version of the last turn's model, as in "claude-sonnet-4.6". It is empty if that is not known.
func (m *Memory) Model() string { return m.Quote.Model }

// quote is where the state stands in a request, so that the provider's usage can be split. Sizes are in our tokens.
type quote struct {
	Model  string
	Prices kernelframe.Prices
	Least  int

	Whole, System, Legend int
	Reusable              int // the start that the last request had too
	Rewritten             int // what more it would have had, if no frame had been left out
	Old, Kept, Passing    int // frames: stored earlier, stored now, and for this request only
	JSON, OldJSON         int // the alternative: this turn's, and all that would be stored

	Hindsight float64

	IsHourly   bool
	IsWarm     bool // the cache was expected to have the reusable start
	IsExact    bool // its lifetime is known
	IsOpaque   bool // Whole leaves something out
	IsUnseen   bool // the provider has the earlier messages
	IsAppended bool // the alternative has to be stored
}

// jsonLabelTokens are those of a line that tells the model what the JSON is.
const jsonLabelTokens = 9

// tokensAsJSON counts the minified state now and then, and otherwise goes by its length.
func (w *work) tokensAsJSON() int {
	m, state := &w.memory, w.call.State
	if w.call.Source != nil {
		return w.Frame.Tokens.KernelFull
	}
	if m.Turns%8 == 1 || m.JSONBytes <= 0 || math.Abs(float64(len(state)-m.JSONBytes)) > float64(m.JSONBytes)/4 {
		minified := jsontext.Value(state)
		_ = minified.Compact(lenient) // the session has read it
		m.JSONBytes, m.JSONTokens = len(state), w.c.reader.count(minified)
	}
	return jsonLabelTokens + len(state)*m.JSONTokens/max(m.JSONBytes, 1)
}

// compareWithFixedMarkers finds what the history costs at this turn under the one way of marking that has been best
// so far, less what it costs with our markers. The baseline gets that, so it neither shares our wrong guesses at the
// pace nor is credited with our right ones.
func (w *work) compareWithFixedMarkers(isWarm [anHour + 1]bool) {
	prices, h, totals := w.model.prices(w.c.Options), w.history, w.memory.ByHand[:]
	cost := func(asked lifetime, isWarm bool) float64 {
		write := [...]float64{unmarked: 1, usual: prices.Write, anHour: hourlyWrite}[asked]
		if isWarm && asked != unmarked {
			return prices.Read*float64(h.words-h.fresh) + write*float64(h.fresh)
		}
		return write * float64(h.words)
	}
	if w.model.HourlyWrite == 0 {
		totals = totals[:anHour]
	}
	before := slices.Min(totals)
	for asked := range totals {
		totals[asked] += cost(lifetime(asked), isWarm[asked])
	}
	w.outlook.hindsight = slices.Min(totals) - before - cost(w.outlook.lifetime, !w.outlook.isCold && w.memory.Turns > 1)
}

// scale is the provider's tokens for one of ours, given our count of its prompt.
func (q quote) scale(r response, counted int) float64 {
	if q.IsOpaque || counted <= 0 {
		return 1
	}
	return min(max(r.prompt/float64(counted), 0.9), 1.5)
}

// shareRead is how much of the reusable history came from the cache.
func (q quote) shareRead(r response) float64 {
	share := (r.read/q.scale(r, q.Whole) - float64(q.System)) / float64(max(q.Reusable-q.System, 1))
	if q.IsUnseen {
		share = 2*r.read/r.prompt - 0.5
	}
	if share > 0.85 { // the estimate's error, since a cache stops at a request's end
		return 1
	}
	return max(share, 0)
}

// bill returns what the prompt cost, and how much of that was for writing to the cache.
func (q quote) bill(r response) (whole, writing float64) {
	if !r.hasHourly && q.IsHourly {
		r.hourly = r.written
	}
	writing = q.Prices.Write*(r.written-r.hourly) + hourlyWrite*r.hourly
	return r.prompt - r.read - r.written + q.Prices.Read*r.read + writing, writing
}

// price takes the state's part out of the real bill, and puts JSON in its place.
func (q quote) price(r response) Savings {
	if r.prompt == 0 || q.Whole <= 0 {
		return Savings{}
	}
	read := q.Prices.Read
	billed, writing := q.bill(r)
	write, scale, share := 1.0, q.scale(r, q.Whole), q.shareRead(r)
	if r.written > 0 {
		write = writing / r.written
	}
	legendRead := 0.0
	if r.read > 0.9*scale*float64(q.System) {
		legendRead = float64(q.Legend)
	}
	stateRead := legendRead + share*float64(q.Old)
	state := read*stateRead + write*(float64(q.Legend+q.Old+q.Kept)-stateRead) + float64(q.Passing)
	alternative, alternativeRead := float64(q.JSON), 0.0
	if q.IsAppended {
		alternativeRead = share * float64(q.OldJSON)
		alternative = read*alternativeRead + write*(float64(q.OldJSON+q.JSON)-alternativeRead)
	}
	baseline := billed + scale*(q.Hindsight+alternative-state-(write-read)*float64(q.Rewritten))
	// With less state before it, the same history may be too short to be cached.
	if cached := r.read + scale*(alternativeRead+float64(q.Rewritten)-stateRead); cached > 0 && cached < float64(q.Least) && q.Model != "" {
		baseline += (1 - read) * cached
	}
	if !(billed > 0 && baseline > 0) || math.IsInf(billed+baseline, 0) { // a Memory comes from the caller
		return Savings{}
	}
	return Savings{billed, baseline, 1}
}
