package main

import (
	"cmp"
	"math"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the mock's garbage would otherwise take much of the time
	m.Run()
}

// The bill depends on no clock, so its targets can be held exactly. One trace keeps this quick.
func TestNeverDearerAndTrulyReported(t *testing.T) {
	states := statesOf("../../examples/traces/day.jsonl", 55)
	for _, c := range append(nine[:len(nine):len(nine)], further[0], further[3], further[9]) {
		t.Run(c.name, func(t *testing.T) {
			if r := measure("prepare", c, claude, states); r.whole > 1.05 || math.Abs(r.error) > 5 {
				t.Errorf("the bill is %.2f of JSON's, and the reported saving is out by %.1f points", r.whole, r.error)
			}
		})
	}
	if r := measure("prepare", condition{}, claude, states); r.share < 1.75 { // the figure for a run this short is 1.83
		t.Errorf("with nothing unusual, the state costs only %.2f times less", r.share)
	}
}

func TestTheGatewayCostsWhatPrepareDoesAndShadowModeForetellsIt(t *testing.T) {
	states := statesOf("../../examples/traces/day.jsonl", 18)
	for _, c := range nine {
		prepared, _ := withPrepare(c, *cmp.Or(c.only, &claude), states)
		if proxied, _ := throughGateway(c, *cmp.Or(c.only, &claude), states, nil, false); proxied > 1.02*prepared {
			t.Errorf("%s: the gateway costs %.0f, and prepare %.0f", c.name, proxied, prepared)
		}
		if r := measure("shadow", c, claude, states); math.Abs(r.error) > 5 {
			t.Errorf("%s: shadow mode is out by %.1f points", c.name, r.error)
		}
	}
	still := slices.Repeat(statesOf("../../examples/traces/day.jsonl", 1), 18)
	if r := measure("shadow", further[6], claude, still); math.Abs(r.error) > 5 {
		t.Errorf("%s: shadow mode is out by %.1f points", further[6].name, r.error)
	}
	if r := measure("shadow", condition{}, claude, statesOf("../../examples/traces/coding.jsonl", 50)); r.whole > 0.25 {
		t.Errorf("coding costs %.2f of its JSON in the system prompt", r.whole)
	}
}

func TestAStateThatIsAlwaysRewrittenCostsAboutAsMuchAsJSON(t *testing.T) {
	var states []string
	for turn := range 50 {
		page := make([]byte, 5000)
		for i := range page {
			page[i] = "the quick brown fox jumps over a lazy dog"[(i+turn*(i/7+1))%41]
		}
		states = append(states, `{"page":"`+string(page)+`"}`)
	}
	for _, c := range []condition{{}, {forgets: true}, {gap: every(1, 10*time.Minute)}, {gap: every(5, 2*time.Hour)}, {replyTokens: 3000}} {
		if r := measure("prepare", c, claude, states); r.whole > 1.05 || math.Abs(r.error) > 3 {
			t.Errorf("%+v: the bill is %.3f of JSON's, and the saving is out by %.1f points", c, r.whole, r.error)
		}
	}
}
