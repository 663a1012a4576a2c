package main

import (
	"math"
	"testing"
)

// The bill depends on no clock, so its targets can be held exactly. One trace keeps this quick.
func TestNeverDearerAndTrulyReported(t *testing.T) {
	states := statesOf("../../examples/traces/day.jsonl", 55)
	for _, c := range append(nine[:len(nine):len(nine)], further[0], further[3], further[9]) {
		t.Run(c.name, func(t *testing.T) {
			if r := measure(c, claude, states); r.whole > 1.05 || math.Abs(r.error) > 5 {
				t.Errorf("the bill is %.2f of JSON's, and the reported saving is out by %.1f points", r.whole, r.error)
			}
		})
	}
	if r := measure(condition{}, claude, states); r.share < 1.75 { // the figure for a run this short is 1.83
		t.Errorf("with nothing unusual, the state costs only %.2f times less", r.share)
	}
}

func TestAStateThatIsAlwaysRewrittenCostsAboutAsMuchAsJSON(t *testing.T) {
	var states []string
	for turn := range 50 {
		page := make([]byte, 20_000)
		for i := range page {
			page[i] = "the quick brown fox jumps over a lazy dog"[(i+turn*(i/7+1))%41]
		}
		states = append(states, `{"page":"`+string(page)+`"}`)
	}
	if r := measure(condition{}, claude, states); r.whole > 1.05 {
		t.Errorf("the bill is %.2f of JSON's", r.whole)
	}
}
