package encoder_test

import (
	"slices"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
	"github.com/kernelframe/kernelframe/kernel"
)

func anywhereIn(n notation.Node, is func(notation.Node) bool) bool {
	return is(n) || slices.ContainsFunc(n.Members, func(member notation.Node) bool { return anywhereIn(member, is) })
}

// fitsFields is the rule under "Fields" on the format's page.
func fitsFields(old, now *notation.Node) bool {
	fitsALine := !anywhereIn(*now, func(n notation.Node) bool {
		return n.Kind == notation.Lines || n.Kind == notation.Rows || notation.HasControl(n.Name) || notation.HasControl(n.Text)
	})
	switch {
	case notation.Equal(old, now):
		return true
	case now.Kind == notation.Scalar || now.Kind == notation.Lines:
		return fitsALine && (old.Kind == notation.Scalar || old.Kind == notation.Lines)
	case old.Kind != now.Kind || old.Text != now.Text:
		return false
	case now.Kind == notation.List:
		return fitsALine && (len(old.Members) == len(now.Members) || !old.HoldsRows() && !now.HoldsRows())
	}
	fits := notation.SameNames(old, now) && !notation.HasControl(now.Name)
	for i := 0; fits && i < len(now.Members); i++ {
		fits = fitsFields(&old.Members[i], &now.Members[i])
	}
	return fits
}

func TestFieldsGivesAKeyframeJustWhereThePageSays(t *testing.T) {
	treeOf := func(state string) *notation.Node {
		root, err := new(kernel.Builder).FromJSON(state, &kernel.Shape{}, kernel.DefaultLimits)
		if err != nil {
			t.Fatal(err)
		}
		return root
	}
	for seed := range uint64(*seeds) * 10 {
		random := randomstate.New(seed)
		state := map[string]any{"a": random.Value(2)}
		before := marshal(t, state)
		if random.Edit(state, seed%3 == 0); seed%3 == 1 {
			state["a"] = random.Value(1)
		}
		after := marshal(t, state)
		reason := framesOf(t, kernelframe.Options{Encoding: kernelframe.Fields}, before, after)[1].Reason
		if fits := reason != encoder.StructuralChange && reason != encoder.WireUnsafe; fits != fitsFields(treeOf(before), treeOf(after)) {
			t.Fatalf("seed %d: reason %v, from %s\nto %s", seed, reason, before, after)
		}
	}
}
