package prompt

import "time"

// Foretell is Observe for a turn that was prepared and not sent. The response is to the request as it came, with the
// state in it as this text. The Baseline is what that was really billed, and Billed what the prepared one would have been.
// sameSystem says that the system prompt, apart from the state, is as at the last turn.
func (m *Memory) Foretell(answer []byte, state string, sameSystem bool) Savings {
	q, real := m.Quote, readResponse(answer)
	if real.prompt == 0 {
		return m.Observe(answer)
	}
	asCame := q.Whole - q.Legend - q.Old - q.Kept - q.Passing + (&reader{}).count([]byte(state))
	scale := q.scale(real, asCame)
	uncounted, r := real.prompt-scale*float64(asCame), real
	r.prompt, r.read, r.written, r.hasHourly = scale*float64(q.Whole)+uncounted, 0, 0, false
	if real.read > 0 { // so it caches a prompt this short, whatever its name suggests
		q.Least = min(q.Least, int(real.read/scale))
	}
	// Where only a real request could show whether the cache would be there, it is taken not to be.
	isSoon := m.Gap <= 4*time.Minute
	isSure := isSoon || q.IsExact || modelOf(OpenAIResponses, q.Model).Lasts > 10*time.Minute
	if q.Model != "" || real.read+real.written > 0 {
		switch {
		case q.IsWarm && isSure && q.Reusable >= q.Least:
			r.read = scale*float64(q.Reusable) + uncounted
		case q.System >= q.Least && (real.read > 0 || sameSystem && isSoon):
			r.read = scale * float64(q.System)
		}
		if q.Prices.Write > 1 && m.Lifetime != unmarked && q.Whole-q.Passing >= q.Least {
			r.written = max(0, r.prompt-r.read-scale*float64(q.Passing))
		}
	}
	m.learn(r)
	foretold, _ := q.bill(r)
	q.IsHourly = false // that was our marker
	billed, _ := q.bill(real)
	return Savings{foretold, billed, 1}
}
