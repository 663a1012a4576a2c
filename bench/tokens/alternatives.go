package main

import (
	"context"
	"slices"

	mergepatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/wI2L/jsondiff"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/traces"
)

// totals has JSON Patch twice: with arrays compared by position, which is the library's default,
// and by longest common subsequence.
type totals struct{ full, patch, patchLCS, merge, diffPatch int }

// alternatives prices a trace like for like: each wake pays for a label as long as our lead line,
// and a diff gives way to the minified state after 30 in a row, or whenever that is cheaper.
func alternatives(path string) (totals, error) {
	vocabulary, err := tokens.CL100K()
	counter := tokens.Counter{Vocabulary: vocabulary}
	if err != nil {
		return totals{}, err
	}
	states, err := minifiedStates(path)
	if err != nil {
		return totals{}, err
	}
	count := func(text []byte) int {
		n, _ := counter.Count(context.Background(), text)
		return n
	}
	label := count([]byte(notation.DeltaLead))
	price := func(diff func(before, after []byte) ([]byte, error)) (total int) {
		inARow := 0
		for i, state := range states {
			cost := count(state)
			if inARow++; diff == nil || i == 0 || inARow > encoder.DefaultRefreshAfter {
				inARow = 0
			} else if text, err := diff(states[i-1], state); err == nil && count(text) < cost {
				cost = count(text)
			} else { // dearer, or a change that this kind of diff cannot express
				inARow = 0
			}
			total += label + cost
		}
		return total
	}
	return totals{full: price(nil), patch: price(jsonPatch()), patchLCS: price(jsonPatch(jsondiff.LCS())), merge: price(mergePatch), diffPatch: price(jsonDiffPatch)}, nil
}

func minifiedStates(path string) (states [][]byte, err error) {
	wakes, err := traces.ReadAll(path, false)
	for i := 0; i < len(wakes) && err == nil; i++ {
		var state []byte
		state, err = minify([]byte(wakes[i].GetStateJson()), nil)
		states = append(states, state)
	}
	return states, err
}

// minify also undoes escapes such as \u003c, which would count against the other formats.
func minify(text []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(slices.Clone(text))
	err = value.Format()
	return value, err
}

func jsonPatch(options ...jsondiff.Option) func(before, after []byte) ([]byte, error) {
	return func(before, after []byte) ([]byte, error) {
		patch, err := jsondiff.CompareJSON(before, after, options...)
		if err != nil {
			return nil, err
		}
		return minify(json.Marshal(patch))
	}
}

func mergePatch(before, after []byte) ([]byte, error) {
	return minify(mergepatch.CreateMergePatch(before, after))
}
