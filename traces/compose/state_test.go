package compose

import (
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

func request(state string, sections ...string) *pb.FrameStreamRequest {
	return &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: state}, Options: &pb.Options{Sections: sections}}
}

func treeOf(t *testing.T, state string, sections ...string) *notation.Node {
	t.Helper()
	shape, err := kernel.NewShape(kernel.Declaration{Sections: sections})
	if err != nil {
		t.Fatal(err)
	}
	tree, err := new(kernel.Builder).FromJSON(state, shape, kernel.DefaultLimits)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func composed(t *testing.T, format1 bool, body string) *Composer {
	t.Helper()
	c := &Composer{reader: guards.Reader{Format1: format1}}
	if err := c.reader.Read(&c.kept, notation.KeyframeLead+body+"\n"); err != nil {
		t.Fatal(err)
	}
	return c
}

// expect wants an error that starts as given, or none for "".
func expect(t *testing.T, what string, err error, start string) {
	t.Helper()
	if (err == nil) != (start == "") || err != nil && !strings.HasPrefix(err.Error(), start) {
		t.Errorf("%s: got %v, want %q", what, err, start)
	}
}

func TestEachValueMatchesItselfAlone(t *testing.T) {
	values := []string{
		`1`, `1.0`, `1e0`, `"1"`, `0`, `-0`, `true`, `"true"`, `null`, `"null"`, `""`, `[]`, `"[]"`, `{}`, `"{}"`, `"none"`, `"UNKNOWN"`,
		`[[]]`, `[1,2]`, `[2,1]`, `[1,2,2]`, `{"a":1,"b":2}`, `{"a":2,"b":1}`, `{"a":1}`, `{"a":1,"b":null}`,
		`"a\nb"`, `"a\nb\n"`, `"a\r\nb"`, `"b\na"`, `"a\n\nb"`, `["a","b"]`,
		`"\ud83d"`, `"\ud83e"`, `"\ufffd"`, "\"\xff\"", "\"\xfe\"", `{"\ud83d":1,"\ud83e":2}`, `{"\ud83d":2,"\ud83e":1}`,
		`[{"id":"a"}]`, `[{"id":"b"}]`, `[{"name":"a"}]`, `[{"id":"true"}]`, `[{"id":true}]`, `{"a":{}}`,
		`[{"id":"a"},{"id":"b"}]`, `[{"id":"b"},{"id":"a"}]`, `[{"metadata":{"name":"a"}}]`, `[{"metadata":{"name":"a","n":1}}]`,
	}
	for _, shown := range values {
		tree := treeOf(t, `{"v":`+shown+`}`)
		for _, value := range values {
			start := "v"
			if value == shown {
				start = ""
			}
			expect(t, shown+" for "+value, SameState(tree, request(`{"v":`+value+`}`)), start)
		}
	}
}

func TestTheExceptionsAndThePlaceOfAnError(t *testing.T) {
	for _, c := range []struct{ shown, state, start string }{
		{`{"a":1,"b":2}`, `{"b":2,"a":1}`, ""},
		{`{"r":[{"id":5}]}`, `{"r":[{"id":"5"}]}`, ""},
		{`{"a":"\udcff"}`, "{\"a\":\"\xff\"}", ""},
		{`[1]`, `[1]`, ""},
		{`[1]`, `{"items":[1]}`, "only one of"},
		{`{"items":[1]}`, `[1]`, "only one of"},
		{`{"r":[{"id":"x","l":[1,2]}]}`, `{"r":[{"id":"x","l":[1,"2"]}]}`, `r.x.l[1]: the composed kernel has 2, and the state has "2"`},
		{`{"a":1}`, `{"a":1,"b c":2}`, `"b c": the composed kernel has nothing`},
		{`{"a":1}`, `{"a":1`, "its state: "},
	} {
		expect(t, c.shown+" for "+c.state, SameState(treeOf(t, c.shown), request(c.state)), c.start)
	}
}

func TestTreesThatNoStateGives(t *testing.T) {
	const state = `{"r":[{"metadata":{"name":"a"}}],"s":"none"}`
	for start, spoil := range map[string]func(root *notation.Node){
		"s: the composed kernel has none": func(root *notation.Node) { root.Member("s").Text = notation.None },
		"s: ":                             func(root *notation.Node) { root.Members = append(root.Members, *root.Member("s")) },
		"r.a: ": func(root *notation.Node) {
			root.Member("r").Members[0] = notation.Node{Name: "a", Text: notation.EmptyObject}
		},
		"r.a.metadata: ": func(root *notation.Node) {
			root.Member("r").Members[0].Members = []notation.Node{{Name: "metadata", Text: notation.EmptyObject}}
		},
	} {
		tree := treeOf(t, state)
		spoil(tree)
		expect(t, state, SameState(tree, request(state)), start)
	}
}

func TestOnlyADeclaredSectionThatIsMissingOrNullIsUnknown(t *testing.T) {
	const state = `{"a":null,"c":0}`
	tree := treeOf(t, state, "c", "b", "a")
	expect(t, "declared", SameState(tree, request(state, "c", "b", "a")), "")
	expect(t, "not declared", SameState(tree, request(state, "c", "a")), "b: ")
	expect(t, "shown as null", SameState(treeOf(t, state), request(state, "c", "a")), "a: ")
	expect(t, "declared earlier", SameState(tree, &pb.FrameStreamRequest{State: request(state).GetState()}), "")
	expect(t, "known", SameState(tree, &pb.FrameStreamRequest{State: request(`{"b":1,"c":0}`).GetState()}), "b: ")
}

func TestTypedKernels(t *testing.T) {
	typed := &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_Kernel{Kernel: &pb.Kernel{
		Resting: &pb.Resting{}, Budget: &pb.Budget{LimitR: new(1e6), RUsd: new(math.NaN()), WakesLeft: proto.Uint32(0)},
	}}}
	const right = "wake=UNKNOWN\ndata-health=UNKNOWN\npositions=UNKNOWN\nresting=none\n" +
		"budget: limit_R=1000000 r_usd=UNKNOWN remaining_R=UNKNOWN wakes_left=0\nowner=UNKNOWN\nengine-log=UNKNOWN\nclaims=UNKNOWN"
	for _, c := range [][3]string{
		{"1000000", "1e6", ""},
		{"1000000", "1000001", "budget.limit_R: "},
		{"1000000", `"1000000"`, "budget.limit_R: "},
		{"remaining_R=UNKNOWN", "remaining_R=0", "budget.remaining_R: "},
		{"positions=UNKNOWN", "positions=none", "positions: "},
		{"resting=none", "resting=UNKNOWN", "resting: "},
	} {
		expect(t, c[1], composed(t, false, strings.Replace(right, c[0], c[1], 1)).SameState(typed), c[2])
	}
}

func TestOnlyFormat1ReadsSomeValuesAlike(t *testing.T) {
	for _, c := range []struct{ body, state, start string }{
		{"a=none", `{"a":[]}`, ""}, {"a=none", `{"a":{}}`, ""}, {"a=none", `{"a":"none"}`, ""},
		{"a=5", `{"a":"5"}`, ""}, {"items=[1]", `[1]`, ""},
		{"a=none", `{"a":null}`, "a: "}, {"a=5", `{"a":5.0}`, "a: "}, {"a=true", `{"a":"true"}`, "a: "},
	} {
		expect(t, c.body+" for "+c.state, composed(t, true, c.body).SameState(request(c.state)), c.start)
		if composed(t, false, c.body).SameState(request(c.state)) == nil {
			t.Errorf("in format 2, %s passes for %s", c.body, c.state)
		}
	}
}
