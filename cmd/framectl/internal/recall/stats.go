package recall

import "math"

// z is the normal quantile of a two-sided 95% interval.
const z = 1.959964

// interval is an estimate with its 95% bounds.
type interval struct{ low, value, high float64 }

// wilson is the score interval of a proportion.
func wilson(successes, trials int) interval {
	if trials == 0 {
		return interval{0, 0, 1}
	}
	n := float64(trials)
	p := float64(successes) / n
	centre, spread := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return interval{max(0, (centre-spread)/(1+z*z/n)), p, min(1, (centre+spread)/(1+z*z/n))}
}

// pairs counts the questions that two arms both answered, by which of them was right.
type pairs struct{ both, deltaOnly, fullOnly, neither int }

func (p *pairs) add(delta, full bool) {
	switch {
	case delta && full:
		p.both++
	case delta:
		p.deltaOnly++
	case full:
		p.fullOnly++
	default:
		p.neither++
	}
}

func (p pairs) count() int { return p.both + p.deltaOnly + p.fullOnly + p.neither }

func (p pairs) full() interval { return wilson(p.both+p.fullOnly, p.count()) }

// difference is the delta arm's recall less the full arm's, by Newcombe's score method for paired
// proportions. Unlike the usual normal interval, it keeps its width when both arms are perfect.
func (p pairs) difference() interval {
	delta, full := wilson(p.both+p.deltaOnly, p.count()), p.full()
	phi := p.correlation()
	combine := func(a, b float64) float64 { return math.Sqrt(max(0, a*a-2*phi*a*b+b*b)) }
	value := delta.value - full.value
	return interval{
		value - combine(delta.value-delta.low, full.high-full.value),
		value,
		value + combine(delta.high-delta.value, full.value-full.low),
	}
}

// correlation is phi, with a continuity correction where it is positive.
func (p pairs) correlation() float64 {
	a, b, c, d := float64(p.both), float64(p.deltaOnly), float64(p.fullOnly), float64(p.neither)
	margins := (a + b) * (c + d) * (a + c) * (b + d)
	if margins == 0 {
		return 0
	}
	cross := a*d - b*c
	if cross > 0 {
		cross = max(0, cross-float64(p.count())/2)
	}
	return cross / math.Sqrt(margins)
}
