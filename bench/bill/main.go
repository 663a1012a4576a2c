// Command bill prices the requests that prepare builds with no option set, by the strict mock's bill, against the
// same state as JSON. docs/bill.md has the method and the results.
package main

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/alecthomas/kong"

	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/traces"
)

// result is one trace's, in one condition.
type result struct {
	share float64 // how many times less the state costs than as JSON
	whole float64 // the whole bill over JSON's
	error float64 // of the saving that the product reports, in points
}

// measure prices one way to give the states: prepare, gateway or shadow.
func measure(way string, c condition, a api, states []string) result {
	var cost float64
	var said prompt.Savings
	switch a = *cmp.Or(c.only, &a); way {
	case "shadow":
		return measureShadow(c, a, states)
	case "gateway":
		cost, said = throughGateway(c, a, states, nil, false)
	default:
		cost, said = withPrepare(c, a, states)
	}
	none, baseline := byHand(c, a, states, false), byHand(c, a, states, true)
	return result{(baseline - none) / (cost - none), cost / baseline, 100 * (cost/baseline - said.Billed/said.Baseline)}
}

func statesOf(path string, most int) (states []string) {
	for _, request := range must(traces.ReadAll(path, false)) {
		states = append(states, request.GetStateJson())
	}
	return states[:min(len(states), most)]
}

func main() {
	var flags struct {
		Traces []string       `arg:"" help:"Traces of JSON states, minified."`
		Turns  int            `default:"120" help:"The most turns of each trace."`
		Only   *regexp.Regexp `default:"." help:"Run only the rows whose model and condition match."`
		Way    string         `default:"prepare" enum:"prepare,gateway,shadow" help:"prepare or gateway: against JSON last. shadow: the gateway against JSON in the system prompt, with the error of what shadow mode foretold."`
		Each   bool           `help:"Give each trace's figures too."`
	}
	kong.Parse(&flags)
	var all [][]string
	for _, path := range flags.Traces {
		all = append(all, statesOf(path, flags.Turns))
	}
	row := func(c condition, a api) {
		a = *cmp.Or(c.only, &a)
		// A model that binds its thinking refuses a system prompt that changes, so there is nothing to shadow.
		if !flags.Only.MatchString(a.model+" "+c.name) || flags.Way == "shadow" && a.appends && !a.chains {
			return
		}
		results := make([]result, len(all))
		var group sync.WaitGroup
		for i, states := range all {
			group.Go(func() { results[i] = measure(flags.Way, c, a, states) })
		}
		group.Wait()
		var share, whole, worst, furthest float64
		each := ""
		for i, r := range results {
			share, whole = share+math.Log(r.share)/float64(len(all)), whole+math.Log(r.whole)/float64(len(all))
			worst, furthest = max(worst, r.whole), max(furthest, math.Abs(r.error))
			if name := strings.TrimSuffix(filepath.Base(flags.Traces[i]), ".jsonl"); flags.Each {
				each += fmt.Sprintf(" %.7s %.2f %.2f %+.0f |", name, r.share, r.whole, r.error)
			}
		}
		fmt.Printf("| `%s` | %s | %.2f | %.2f | %.2f | %.1f |%s\n", a.model, c.name, math.Exp(share), math.Exp(whole), worst, furthest, each)
	}
	fmt.Println("| Model | Condition | State's share, times less | Whole bill | At worst | Error of savings, in points |\n|---|---|--:|--:|--:|--:|")
	for _, a := range apis {
		for _, c := range nine {
			if c.only == nil || a == claude {
				row(c, a)
			}
		}
	}
	for _, c := range further {
		row(c, claude)
	}
}
