package kernel_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// rereader builds each state beside the last good one, and holds the result to a reading of all of it.
type rereader struct {
	shape          *kernel.Shape
	builder, alone kernel.Builder
	outline        kernel.Outline
	earlier        *notation.Node
	last           string
}

func newRereader(t *testing.T, declared kernel.Declaration) *rereader {
	shape, err := kernel.NewShape(declared)
	if err != nil {
		t.Fatal(err)
	}
	return &rereader{shape: shape}
}

// next returns how many of the kernel's nodes it did not share with the earlier one.
func (r *rereader) next(t *testing.T, state string) (built int) {
	t.Helper()
	limits := kernel.Limits{Depth: 9, Cells: 5000}
	var before notation.Node
	if r.earlier != nil {
		before = notation.Clone(r.earlier)
	}
	got, err := r.builder.FromJSONAfter(&r.outline, r.earlier, state, r.shape, limits)
	want, wantErr := r.alone.FromJSON(state, r.shape, limits)
	switch {
	case fmt.Sprint(err) != fmt.Sprint(wantErr):
		t.Fatalf("got %v, want %v, for\n%s\nafter\n%s", err, wantErr, state, r.last)
	case r.earlier != nil && !notation.Equal(r.earlier, &before):
		t.Fatalf("the earlier kernel was written to, for\n%s\nafter\n%s", state, r.last)
	case err != nil:
		return 0
	case !notation.Equal(got, want) || r.builder.Cells() != r.alone.Cells():
		t.Fatalf("got\n%+v\nwant\n%+v\nfor\n%s\nafter\n%s", got, want, state, r.last)
	}
	old := map[*notation.Node]bool{}
	walk(r.earlier, func(n *notation.Node) { old[n] = true })
	walk(got, func(n *notation.Node) {
		if !old[n] && len(n.Members) > 0 && !old[&n.Members[0]] {
			built += len(n.Members)
		}
	})
	r.builder.CopyOutline(&r.outline)
	r.earlier, r.last = new(notation.Clone(got)), state
	return built
}

func walk(n *notation.Node, visit func(*notation.Node)) {
	if n != nil {
		visit(n)
		for i := range n.Members {
			walk(&n.Members[i], visit)
		}
	}
}

// value is JSON that keeps its keys in order, repeats included.
type value struct {
	key, scalar string
	isList      bool
	members     []*value
}

// There are few of each, so that ids clash, and rows gain and lose their names.
var (
	keys    = []string{"id", "id", "name", "metadata", "items", "items", "orders", "order_id", "sku", "a", "b", "a b", `\u0061`, ""}
	scalars = []string{"1", "12", "1.256", "2", "3", "null", "true", `"orders"`, `"x"`, `"y"`, `"a\nb"`, `"},{\"id\":1"`, `"` + strings.Repeat("long ", 60) + `"`}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func newValue(random *rand.Rand, depth int) *value {
	v := &value{key: pick(random, keys), isList: random.IntN(2) == 0}
	if depth == 0 || random.IntN(4) == 0 {
		v.scalar = pick(random, scalars)
		return v
	}
	for i := range random.IntN(5) {
		member := newValue(random, depth-1)
		if v.isList && i > 0 && random.IntN(8) > 0 {
			member = v.members[0].variant(random)
		}
		if v.isList || !slices.ContainsFunc(v.members, func(m *value) bool { return m.key == member.key }) {
			v.members = append(v.members, member)
		}
	}
	return v
}

// variant returns a copy in which some scalars differ.
func (v *value) variant(random *rand.Rand) *value {
	copied := *v
	if copied.members = nil; v.scalar != "" && random.IntN(2) == 0 {
		copied.scalar = pick(random, scalars)
	}
	for _, member := range v.members {
		copied.members = append(copied.members, member.variant(random))
	}
	return &copied
}

// edited returns v with one change, and leaves v alone.
func (v *value) edited(random *rand.Rand) *value {
	copied := *v
	copied.members = slices.Clone(v.members)
	if len(v.members) == 0 {
		copied = *newValue(random, random.IntN(3))
		copied.key = v.key
		return &copied
	}
	switch at, to := random.IntN(len(v.members)), random.IntN(len(v.members)); random.IntN(16) {
	case 0:
		copied.members = slices.Delete(copied.members, at, at+1)
	case 1:
		copied.members = slices.Insert(copied.members, to, newValue(random, 3))
	case 2:
		copied.members = slices.Insert(copied.members, to, v.members[at].variant(random))
	case 3:
		copied.members[at], copied.members[to] = v.members[to], v.members[at]
	default:
		copied.members[at] = v.members[at].edited(random)
	}
	return &copied
}

func (v *value) json(space string) string {
	if v.scalar != "" {
		return v.scalar
	}
	var members []string
	for _, member := range v.members {
		if v.isList {
			members = append(members, member.json(space))
		} else {
			members = append(members, `"`+member.key+`"`+space+":"+space+member.json(space))
		}
	}
	if v.isList {
		return "[" + space + strings.Join(members, space+","+space) + space + "]"
	}
	return "{" + space + strings.Join(members, space+","+space) + space + "}"
}

var declarations = []kernel.Declaration{
	{},
	{},
	{},
	{Sections: []string{"sku", "items", "id", "name", "metadata", "orders", "order_id", "a", "b", "a b", ""}, Omit: []string{"b"}},
	{Keys: map[string]string{"**.orders": "sku", "*.x.items": "metadata.id"}, Redact: []string{"**.y"}},
	{Omit: []string{"**.x", "**.1.a"}, Redact: []string{"**.2.b", "*.*.name"}, Round: map[string]int{"**.12": 1}},
	{Omit: []string{"**.id"}, Round: map[string]int{"**": 0}},
}

func rereadRandomStates(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	r, state, space := newRereader(t, pick(random, declarations)), newValue(random, 6), pick(random, []string{"", "", " \r\n\t"})
	for range 30 {
		next := state.edited(random)
		text := next.json(space)
		if at := random.IntN(len(text)); random.IntN(8) == 0 {
			text = text[:at] + pick(random, []string{"", ",", ":", `"`, "}", "]", "0", " ", "\xff"}) + text[at+random.IntN(2):]
		}
		if r.next(t, text); r.last == text {
			state = next
		}
	}
}

func TestAStateReadBesideAnotherIsAsIfReadAlone(t *testing.T) {
	for seed := range uint64(1000) {
		rereadRandomStates(t, seed)
	}
}

func FuzzReread(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(rereadRandomStates)
}

func TestTheSameTextIsNotSharedWhereItMeansSomethingElse(t *testing.T) {
	for name, test := range map[string]struct {
		declared kernel.Declaration
		states   []string
	}{
		"a row's name decides its items' id": {states: []string{
			`{"l":[{"id":"orders","items":[{"order_id":1,"a":1}]}]}`, `{"l":[{"id":"other","items":[{"order_id":1,"a":1}]}]}`}},
		"a list comes to hold rows": {states: []string{`{"l":[{"m":[{"id":1}]},2]}`, `{"l":[{"m":[{"id":1}]}]}`, `{"l":[{"m":[{"id":1}]},2]}`}},
		"ids come to clash":         {states: []string{`[{"id":1},{"id":2}]`, `[{"id":1},{"id":2},{"id":1}]`, `[{"id":1},{"id":2}]`}},
		"the first row goes":        {states: []string{`[{"name":"a"},{"id":2,"name":"b"}]`, `[{"id":2,"name":"b"}]`}},
		"only the rest of a row moves": {states: []string{
			`[{"metadata":{"name":"a","x":1},"n":1}]`, `[{"metadata":{"name":"a","x":1},"n":2}]`}},
		"a number grows": {states: []string{`{"m":{"x":1},"n":1}`, `{"m":{"x":1},"n":12}`, `{"m":{"x":1},"n":12.}`}},
		"a row becomes the redacted one": {kernel.Declaration{Redact: []string{"env.PASSWORD.value"}}, []string{
			`{"env":[{"name":"USER","value":{"text":"hunter2"}}]}`, `{"env":[{"name":"PASSWORD","value":{"text":"hunter2"}}]}`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRereader(t, test.declared)
			for _, state := range test.states {
				r.next(t, state)
			}
		})
	}
}

func TestOnlyWhatChangedIsBuilt(t *testing.T) {
	rows := func(from, to, moved int) string {
		var list []string
		for i := from; i < to; i++ {
			qty := 1
			if i == moved {
				qty = 2
			}
			list = append(list, fmt.Sprintf(`{"id":%d,"qty":%d,"px":1,"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1}`, i, qty))
		}
		return `{"rows":[` + strings.Join(list, ",") + `],"still":{"rows":[{"id":1,"a":1}]}}`
	}
	r := newRereader(t, kernel.Declaration{})
	r.next(t, rows(0, 200, -1))
	for _, test := range []struct {
		name, state string
		most        int // beside the root's members and the list's
	}{
		{"one field moves", rows(0, 200, 50), 9},
		{"rows leave at the start, and come at the end", rows(30, 230, 50), 9 * 40},
		{"rows come at the start", rows(10, 210, 50), 9 * 20},
	} {
		if built := r.next(t, test.state); built > 2+200+test.most {
			t.Errorf("%s: %d nodes were built", test.name, built)
		}
	}
}
