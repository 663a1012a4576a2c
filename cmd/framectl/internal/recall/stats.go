package recall

import "math"

// interval is an estimate with its 95% bounds.
type interval struct{ low, value, high float64 }

// wilson is the score interval of a proportion.
func wilson(successes, trials int) interval {
	const z = 1.959964 // the normal quantile of a two-sided 95% interval
	if trials == 0 {
		return interval{0, 0, 1}
	}
	n := float64(trials)
	p := float64(successes) / n
	centre, spread := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return interval{max(0, (centre-spread)/(1+z*z/n)), p, min(1, (centre+spread)/(1+z*z/n))}
}

// pairs counts the questions that two arms both answered, and those that one, the other and both had right.
type pairs struct{ all, delta, full, both int }

// difference is the delta arm's recall less the full arm's, by Newcombe's score method for paired
// proportions. Unlike the usual normal interval, it keeps its width when both arms are perfect.
func (p pairs) difference() interval {
	delta, full := wilson(p.delta, p.all), wilson(p.full, p.all)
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
	n, delta, full := float64(p.all), float64(p.delta), float64(p.full)
	margins, cross := delta*(n-delta)*full*(n-full), n*float64(p.both)-delta*full
	if margins == 0 {
		return 0
	}
	if cross > 0 {
		cross = max(0, cross-n/2)
	}
	return cross / math.Sqrt(margins)
}
