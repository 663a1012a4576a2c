package encoder_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

// readersOrders are the page's three orders, for a reader who compares numbers exactly and leaves
// escapes as they are written.
var readersOrders = []func(a, b string) int{
	func(a, b string) int {
		if !notation.ReadsAsNumber(a) || !notation.ReadsAsNumber(b) {
			return 0
		}
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		return x.Cmp(y)
	},
	notation.CompareNames,
	strings.Compare,
}

func written(member any) string {
	return strings.TrimSuffix(strings.TrimPrefix(notation.Quote(fmt.Sprint(member)), `"`), `"`)
}

func keeps(members []any, order func(a, b string) int) bool {
	for i := 1; i < len(members); i++ {
		if order(written(members[i-1]), written(members[i])) >= 0 {
			return false
		}
	}
	return true
}

func TestEveryReaderFindsTheSameSortedOrder(t *testing.T) {
	numbers := func(form string) func(int) any {
		return func(i int) any { return json.Number(fmt.Sprintf(form, i)) }
	}
	words := func(form string) func(int) any { return func(i int) any { return fmt.Sprintf(form, i) } }
	kinds := []func(int) any{
		numbers("90071992547409%02d"), numbers("12345678901234567%02d"), numbers("1.%d"), numbers("100%d"), numbers("%de400"),
		words("0x1p%d"), words("word\t%d"), words("word %d"), words("word-%d"),
	}
	used := map[int]bool{}
	for seed := range uint64(*seeds) * 5 {
		random := randomstate.New(seed)
		kind := random.IntN(len(kinds))
		other := randomstate.Pick(random, []func(int) any{kinds[kind], randomstate.Pick(random, kinds)})
		var before, after []any
		for i, n := range random.Perm(99)[:24] {
			if i < 20 {
				before = append(before, kinds[kind](n))
			} else {
				after = append(after, other(n))
			}
		}
		after = append(after, before...)
		order := randomstate.Pick(random, readersOrders[1:])
		for _, list := range [][]any{before, after} {
			slices.SortFunc(list, func(a, b any) int { return order(fmt.Sprint(a), fmt.Sprint(b)) })
		}
		state := func(list []any) string { return withBallast(t, marshal(t, map[string]any{"a": list})) }
		if text := framesOf(t, kernelframe.Options{}, state(before), state(after))[1].Text; strings.Contains(text, "in sorted order") {
			first := slices.IndexFunc(readersOrders, func(order func(a, b string) int) bool { return keeps(before, order) })
			if used[kind] = true; first < 0 || !keeps(after, readersOrders[first]) {
				t.Fatalf("seed %d: a reader would not make %v of %v and\n%s", seed, after, before, text)
			}
		}
	}
	if !used[0] || !used[1] || !used[3] || !used[8] {
		t.Errorf("long ids, short ones and words should all be added in sorted order, but only these kinds were: %v", used)
	}
}
