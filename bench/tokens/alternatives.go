package main

import (
	"context"

	mergepatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/wI2L/jsondiff"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/tokens"
)

// totals has JSON Patch twice: with arrays compared by position, which is the library's default,
// and by longest common subsequence.
type totals struct{ full, patch, patchLCS, merge, diffPatch int }

// alternatives prices a trace like for like: each wake pays for a label as long as our lead line,
// and a diff gives way to the minified state after 30 in a row, or whenever that is cheaper.
func alternatives(states []string) totals {
	counter := tokens.Counter{Vocabulary: must(tokens.CL100K())}
	count := func(text []byte) int {
		n, _ := counter.Count(context.Background(), text)
		return n
	}
	price := func(diff func(before, after []byte) ([]byte, error)) (total int) {
		var before []byte
		inARow := 0
		for _, given := range states {
			state := minify([]byte(given))
			cost := count(state)
			if inARow++; diff == nil || before == nil || inARow > encoder.DefaultRefreshAfter {
				inARow = 0
			} else if text, err := diff(before, state); err == nil && count(minify(text)) < cost {
				cost = count(minify(text))
			} else { // dearer, or a change that this kind of diff cannot express
				inARow = 0
			}
			total, before = total+count([]byte(notation.DeltaLead))+cost, state
		}
		return total
	}
	return totals{price(nil), price(jsonPatch()), price(jsonPatch(jsondiff.LCS())), price(mergepatch.CreateMergePatch), price(jsonDiffPatch)}
}

// minify also undoes escapes such as \u003c, which would count against the other formats.
func minify(text []byte) []byte { return must(jsontext.AppendFormat(nil, text)) }

func jsonPatch(options ...jsondiff.Option) func(before, after []byte) ([]byte, error) {
	return func(before, after []byte) ([]byte, error) {
		patch, err := jsondiff.CompareJSON(before, after, options...)
		return must(json.Marshal(patch)), err
	}
}
