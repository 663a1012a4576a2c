package main

import (
	"context"
	"testing"

	"github.com/kernelframe/kernelframe/internal/tokens"
)

func TestAlternativesPayForALabelAndTheCheaperText(t *testing.T) {
	const first, second = `{"a":1,"note":"a text that stands still, and is <long> enough to matter"}`, `{"a":2,"note":"a text that stands still, and is <long> enough to matter"}`
	counter := tokens.Counter{Vocabulary: must(tokens.CL100K())}
	cost := func(middle string) (total int) {
		for _, text := range []string{first, middle, `{"b":1}`} {
			n, _ := counter.Count(context.Background(), []byte(text))
			total += 9 + n
		}
		return total
	}
	patch := cost(`[{"value":2,"op":"replace","path":"/a"}]`)
	want := totals{full: cost(second), patch: patch, patchLCS: patch, merge: cost(`{"a":2}`), diffPatch: cost(`{"a":[0,2]}`)}
	if got := alternatives([]string{first, second, `{ "b": 1 }`}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestJSONDiffPatchMatchesRowsByID(t *testing.T) {
	got, err := jsonDiffPatch(
		[]byte(`{"gone":1,"rows":[{"id":"a","n":1},{"id":"b"},{"id":"c"},{"id":"d"}],"same":[1]}`),
		[]byte(`{"new":"<","rows":[{"id":"b"},{"id":"c"},{"id":"a","n":2.50},{"id":"e"}],"same":[1]}`))
	const want = `{"gone":[0,0,0],"new":["<"],"rows":{"2":{"n":[0,2.50]},"3":[{"id":"e"}],"_0":["",2,3],"_3":[0,0,0],"_t":"a"}}`
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
