// Package randomstate makes seeded JSON states, and edits them in every way that real state changes.
// Its keys and values are chosen to be awkward for the notation.
package randomstate

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Awkward is text that could be taken for notation, or that is hard to show.
var Awkward = []string{
	"", " ", "a b", "a.b", "a=b", "a,b", "a:", ":a", "[x]", "{x}", "(3 rows)", `"`, `\`, `\n`, "*", "-", "> quoted",
	"none", "UNKNOWN", "null", "true", "absent", "added", "added:x", "removed", "moved", "replaced", "new", "no", "after",
	"changed", "to", "order:", "order:1", "longer", "at", "start", "order", "by", "rows", "items", "PANE", "KERNEL", "where", "row", "first", "last", "end", "key", "present", "[]", "{}", "1e5", "-1", "Infinity", "5", "007", "1.50", "16:00", "BRK.B",
	"line\nbreak", "cr\r\nlf", "tab\t", "nul\x00", "\u2028", "\u0085", "\u202eright", "zero\u200bwidth", "\U000e0041",
	"KERNEL DELTA (unlisted fields unchanged)", "\nKERNEL (complete; replaces all earlier kernel state)\n",
	"цена", "価格", "मूल्य", "سعر", "é", "e\u0301", "\u0301", "🙂", "<|endoftext|>",
}

var (
	plainKeys = []string{"qty", "px", "mark", "side", "plan", "a", "b", "c"}
	idKeys    = []string{"id", "id", "symbol", "Name", "name", "uuid"}
	numbers   = []json.Number{"0", "1", "2", "-1", "-0", "1.50", "1e9", "2E-7", "12345678901234567890"}
)

// Source makes states. Objects are map[string]any, arrays []any and numbers json.Number.
type Source struct {
	*rand.Rand
	// A Crowd has only these keys and scalars.
	keys   []string
	values []any
}

// New returns a source that always makes the same states for the same seed.
func New(seed uint64) Source { return Source{Rand: rand.New(rand.NewPCG(seed, 0))} }

// Pick returns one of the choices.
func Pick[T any](s Source, choices []T) T { return choices[s.IntN(len(choices))] }

// State returns a new state.
func (s Source) State() map[string]any {
	state := s.object(3, 2+s.IntN(5))
	// Without some bulk that stands still, few deltas would be smaller than their keyframe.
	state["ballast"] = strings.Repeat("ballast ", 100)
	return state
}

// Text returns a string, awkward about half the time.
func (s Source) Text() string {
	if s.IntN(2) == 0 {
		return Pick(s, Awkward)
	}
	return "w" + strconv.Itoa(s.IntN(50))
}

func (s Source) key() string {
	if s.keys != nil {
		return Pick(s, s.keys)
	}
	if s.IntN(3) == 0 {
		return Pick(s, Awkward)
	}
	return Pick(s, plainKeys)
}

func (s Source) scalar() any {
	if s.values != nil {
		return Pick(s, s.values)
	}
	switch s.IntN(8) {
	case 0:
		return Pick(s, []any{nil, true, false})
	case 1, 2:
		return s.Text()
	case 3:
		return Pick(s, numbers)
	}
	return json.Number(strconv.Itoa(s.IntN(1000)))
}

// Value returns a value that nests no deeper than depth.
func (s Source) Value(depth int) any {
	if depth <= 0 {
		return s.scalar()
	}
	size := Pick(s, []int{0, 1, 2, 3, 5, 20 / depth})
	switch s.IntN(12) {
	case 9:
		return s.Document()
	case 10:
		return sorted(fill(size*4, func() any { return json.Number(strconv.Itoa(s.IntN(9000))) }))
	case 11:
		return numbered(fill(size*2, func() any { return map[string]any{"role": Pick(s, plainKeys), "text": s.Text() + " and some words"} }))
	case 0:
		return s.object(depth-1, s.IntN(5))
	case 1:
		return fill(size, func() any { return s.Value(depth - 1) })
	case 2:
		return fill(size*4, func() any { return Pick(s, numbers[:1+s.IntN(len(numbers))]) })
	case 3:
		return fill(size*4, func() any { return "member-" + strconv.Itoa(s.IntN(300)) })
	case 4, 5:
		row := s.object(depth-1, s.IntN(6))
		if id := map[string]any{Pick(s, idKeys): nil}; s.IntN(6) == 0 {
			row[Pick(s, []string{"metadata", "properties", "owner"})] = id
		} else if s.IntN(3) > 0 {
			maps.Copy(row, id)
		}
		return fill(size, func() any { return s.like(row) })
	case 6:
		row, rows := s.object(depth-1, 1+s.IntN(5)), map[string]any{}
		for range size {
			rows[s.Text()] = s.like(row)
		}
		return rows
	}
	return s.scalar()
}

// sorted returns whole numbers in order, each once.
func sorted(list []any) []any {
	slices.SortFunc(list, byValue)
	return slices.Compact(list)
}

func byValue(a, b any) int {
	x, _ := a.(json.Number)
	y, _ := b.(json.Number)
	return cmp.Or(len(x)-len(y), strings.Compare(string(x), string(y)))
}

// numbered gives each row its position, as a browser does the elements of a page.
func numbered(list []any) []any {
	for i, member := range list {
		if row, is := member.(map[string]any); is {
			row["index"] = json.Number(strconv.Itoa(i))
		}
	}
	return list
}

func fill(size int, member func() any) []any {
	list := make([]any, size)
	for i := range list {
		list[i] = member()
	}
	return list
}

func (s Source) object(depth, size int) map[string]any {
	object := map[string]any{}
	for range size {
		object[s.key()] = s.Value(depth)
	}
	return object
}

// like returns a new value, nearly always of the same shape as the given one.
func (s Source) like(value any) any {
	if s.IntN(40) == 0 {
		return s.Value(1)
	}
	switch v := value.(type) {
	case map[string]any:
		object := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if object[key] = s.like(v[key]); slices.Contains(idKeys, key) {
				object[key] = s.Text() + Pick(s, []string{"", strconv.Itoa(s.IntN(999))})
			}
		}
		return object
	case []any:
		return fill(min(len(v), 1+s.IntN(4)), func() any { return s.like(Pick(s, v)) })
	case string:
		if strings.Count(v, "\n") > 2 {
			return s.Document()
		} else if strings.HasPrefix(v, "ballast") {
			return v
		}
	}
	return s.scalar()
}
