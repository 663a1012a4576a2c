package guards_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

const (
	before = `{"budget":{"left":3,"limit":5},"log":[1,1,2],"rows":[{"id":"a","x":1},{"id":"b","x":2}],"wake":"open"}`
	// moved differs from before in values, and reshaped in members too.
	moved    = `{"budget":{"left":2,"limit":5},"log":[1,1,2],"rows":[{"id":"a","x":1},{"id":"b","x":9}],"wake":"open"}`
	reshaped = `{"budget":{"left":3,"limit":5},"log":[1,2,7],"rows":[{"id":"c","x":3},{"id":"b","x":2}]}`

	keyframe = notation.KeyframeLead + "budget: left=2 limit=5\nlog=[1,1,2]\nrows (2 rows by id):\n [id x]\n a 1\n b 9\nwake=open\n" + pane
	fields   = notation.DeltaLead + "  budget.left 2\n  rows.b.x 9\n" + pane
	compact  = notation.DeltaLead + "no longer reported: wake\nlog (now 3 items):\n removed at start: 1\n added at end: 7\n" +
		"rows (now 2 rows):\n removed: a\n added at start:\n  c: x=3\n" + pane
	pane = "\nPANE news\n> text\n  budget.limit 5\n"
)

func truthOf(t testing.TB, state string, panes ...guards.Pane) guards.Truth {
	root, err := new(kernel.Builder).FromJSON(state, &kernel.Shape{}, kernel.DefaultLimits)
	if err != nil {
		t.Fatal(err)
	}
	return guards.Truth{Kernel: root, Complete: complete(root), Panes: panes}
}

func complete(root *notation.Node) []byte {
	w := notation.Writer{Limit: math.MaxInt}
	w.Keyframe(root)
	return w.Buf
}

func holding(t testing.TB, state string) *guards.Copy {
	var held guards.Copy
	if err := new(guards.Reader).Read(&held, string(truthOf(t, state).Complete)); err != nil {
		t.Fatal(err)
	}
	return &held
}

func TestEachGuardRefusesCorruptedText(t *testing.T) {
	for _, test := range []struct {
		name, frame, old, new string
		want                  guards.Guard
	}{
		{"no lead line", fields, notation.DeltaLead, "", guards.Lead},
		{"text before the lead", keyframe, "KERNEL", "Hello\nKERNEL", guards.Lead},
		{"a second lead line", fields, "  rows", notation.KeyframeLead + "  rows", guards.Lead},
		{"a lead line in a pane", keyframe, "> text\n", "> text\u2028" + notation.DeltaLead, guards.Lead},

		{"a missing section", keyframe, "wake=open\n", "", guards.Sections},
		{"sections out of order", keyframe, "budget: left=2 limit=5\nlog=[1,1,2]\n", "log=[1,1,2]\nbudget: left=2 limit=5\n", guards.Sections},
		{"a dropped row", keyframe, " a 1\n", "", guards.Sections},
		{"a wrong value in a keyframe", keyframe, " b 9", " b 8", guards.Sections},
		{"a ragged table", keyframe, " b 9", " b 9 9", guards.Sections},

		{"a dropped line", fields, "  rows.b.x 9\n", "", guards.Composed},
		{"an unknown anchor", fields, "  rows.b.x 9\n", "  rows.b.x 9\n  rows.z.x 9\n", guards.Composed},
		{"a wrong value", fields, "left 2", "left 1", guards.Composed},
		{"a cut-off line", fields, "9\n" + pane, "9", guards.Composed},
		{"an edit of a scalar", compact, "no longer", "wake (now 0 rows):\nno longer", guards.Composed},
		{"an order that repeats a row", compact, "c: x=3\n", "c: x=3\n new order: c b b\n", guards.Composed},
		{"a silent removal", compact, " removed: a\n", "", guards.Composed},
		{"a silent section", compact, "no longer reported: wake\n", "", guards.Composed},
		{"a wrong size", compact, "now 2 rows", "now 3 rows", guards.Composed},
		{"a wrong place", compact, "added at start", "added at end", guards.Composed},
		{"an addition without its word", compact, " added at start:\n  c", " c", guards.Composed},
		{"an unknown row removed", compact, "removed: a", "removed: a z", guards.Composed},
		{"an ambiguous member", compact, "removed at start: 1", "removed: 1", guards.Composed},
		{"another member at that place", compact, "removed at start: 1", "removed at start: 2", guards.Composed},

		{"a wrong fact", fields, "limit 5", "limit 6", guards.Restated},
		{"a dropped fact", keyframe, "  budget.limit 5\n", "", guards.Restated},
		{"a fact three times", fields, "  budget.limit 5\n", "  budget.limit 5\n  budget.limit 5\n", guards.Restated},
		{"an unquoted line", fields, "> text\n", "> text\rmore\n", guards.Quoted},
		{"other text in a pane", fields, "> text\n", "> texts\n", guards.Quoted},
		{"another title", fields, "PANE news", "PANE olds", guards.Quoted},
		{"a dropped pane", fields, pane, "", guards.Quoted},
		{"a fact that was not asked for", fields, "budget.limit 5", "budget.left 2", guards.Restated},
	} {
		t.Run(test.name, func(t *testing.T) {
			truth := truthOf(t, moved, guards.Pane{Title: "news", Body: "text", Restates: []notation.Anchor{{"budget", "limit"}}})
			if test.frame == compact {
				truth = truthOf(t, reshaped, truth.Panes...)
			}
			var reader guards.Reader
			if err := reader.Check(holding(t, before), test.frame, truth); err != nil {
				t.Fatalf("the sound frame is refused: %v", err)
			}
			held := holding(t, before)
			err := reader.Check(held, strings.Replace(test.frame, test.old, test.new, 1), truth)
			if refusal, ok := errors.AsType[*guards.Error](err); !ok || refusal.Guard != test.want {
				t.Errorf("got %v, want a refusal by %s", err, test.want)
			}
			if err := reader.Read(held, notation.DeltaLead); err == nil {
				t.Error("a delta is accepted after a refusal")
			}
		})
	}
}

// A fault in the renderer would be in the frame and in the complete rendering alike.
func TestAKeyframeMustReadBackAsTheKernelItself(t *testing.T) {
	truth := truthOf(t, moved)
	truth.Complete = truthOf(t, before).Complete
	if err := new(guards.Reader).Check(&guards.Copy{}, string(truth.Complete), truth); err == nil {
		t.Error("the keyframe of another kernel is accepted")
	}
}

func FuzzRead(f *testing.F) {
	for _, frame := range []string{
		keyframe, fields, compact,
		notation.DeltaLead + "rows:\n moved b to start\n new order: a b\n [id x]\n a 5\nreplaced log (2 unnamed rows):\n [p.q r]\n 1 {s=[2]}\n - t=3\n",
		notation.DeltaLead + "rows (now 2 unnamed rows):\n where id=a: x=2\n [where x (before): x]\n 2 3\n moved row where x=3 to start\n",
		notation.DeltaLead + "replaced wake (3 lines):\n> a b\n>\n>\"c\"\nwake:\n changed \"a\"... up to but not \"c\" to:\n> d\n added after last line:\n> e\n",
		notation.DeltaLead + "replaced wake (2 lines):\n> a b\n> c\nwake:\n changed the words \"b\\nc\" to \"d\"\n",
	} {
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var reader guards.Reader
		held := holding(t, before)
		if err := reader.Read(held, text); err == nil {
			complete(held.Kernel()) // whatever is accepted can be rendered
		} else if _, typed := errors.AsType[*guards.Error](err); !typed || held.Kernel() != nil {
			t.Fatalf("after %v the copy is %v", err, held.Kernel())
		}
	})
}

// The truth may share its unchanged nodes with the copy. A delta that wrongly changes one must not change both.
func TestAWrongChangeToASharedNodeIsRefused(t *testing.T) {
	const state = `{"a":{"b":{"c":1}},"rows":[{"id":"r","x":1}],"todos":[{"text":"t","o":{"x":1}}],"log":[1,2],"plan":"x\ny"}`
	for _, edit := range []string{
		"  a.b.c 2\n", "a.b.c=2\n", "rows.r.x=2\n", "rows:\n [id x]\n r 2\n", "replaced a.b: c=2\n", "todos:\n where text=t: o.x=2\n",
		"log (now 1 item):\n removed: 1\n", "plan:\n changed \"x\" to:\n> z\n", "todos (now 1 row by text):\n", "rows (now 1 unnamed row):\n",
		"plan:\n changed the words \"x\" to \"z\"\n", "todos:\n changed the words \"t\" to \"z\"\n",
	} {
		held := holding(t, state)
		shared := *held.Kernel()
		err := new(guards.Reader).Check(held, notation.DeltaLead+edit, guards.Truth{Kernel: &shared})
		if !strings.Contains(fmt.Sprint(err), "does not compose") || !notation.Equal(&shared, truthOf(t, state).Kernel) {
			t.Errorf("%q: got %v, and the truth is now\n%s", edit, err, complete(&shared))
		}
	}
}

func TestACopyIsStillForkedAfterItsEditionsRunOut(t *testing.T) {
	var reader guards.Reader
	held := holding(t, `{"early":{"x":1},"n":0}`)
	err := reader.Read(held, notation.DeltaLead+"early.x=2\n")
	for range math.MaxUint16 + 2 {
		fork := *held
		err = errors.Join(err, reader.Read(&fork, notation.DeltaLead+"early.x=3\n"), reader.Read(held, notation.DeltaLead+"n=1\n"))
	}
	if err != nil || !notation.Equal(held.Kernel(), truthOf(t, `{"early":{"x":2},"n":1}`).Kernel) {
		t.Errorf("got %v and\n%s", err, complete(held.Kernel()))
	}
}

// Earlier releases wrote such lines, so they are refused in a draft and still read in a saved frame.
func TestAMisleadingLineIsRefusedThoughItComposes(t *testing.T) {
	const state = `{"o":{"p":{"x":1},"q":2},"rows":[{"id":"a","x":1},{"id":"b","x":2}],"todos":[{"n":1,"s":0},{"n":2,"s":5},{"n":1,"s":0}],` +
		`"plan":"x\ny","ids":[9007199254740992,9007199254740993,9007199254741010],"words":["a\tb","b","c"]}`
	for _, edit := range []string{
		"todos (now 2 rows):\n removed first row\n first row: s=0\n",
		"todos (now 2 rows):\n where n=2: s=6\n removed row where n=2\n",
		"rows (now 1 row):\n removed: a\n a.x=1\n",
		"o: q=3\n removed: q\n",
		"o: p.x=2\n back as before: p\n",
		"o.p: x=2\n back as before: x\n",
		"rows.a.x=3\nback as before: rows\n",
		"o:\n added: r=1\n back as before: r\n",
		"o:\n removed: q\n came and went: q\n",
		"todos:\n where n=2: s=6\n back as before: row where n=2\n",
		"todos:\n where n=2: s=6\n came and went: row where s=5\n",
		"plan:\n changed \"y\" to:\n> z\n back as before: \"z\"\n",
		"o: p.x=2\n still there, unchanged: p\n",
		"o:\n removed: q\n not there now: q\n",
		"ids (now 5 items):\n added in sorted order: 1.5 1.25\n",
		"words (now 4 items):\n added in sorted order: aa\n",
	} {
		var reader guards.Reader
		saved := holding(t, state)
		if err := reader.Read(saved, notation.DeltaLead+edit); err != nil {
			t.Fatalf("%q is no longer read: %v", edit, err)
		}
		truth := guards.Truth{Kernel: saved.Kernel(), Complete: complete(saved.Kernel())}
		err := reader.Check(holding(t, state), notation.DeltaLead+edit, truth)
		if refusal, ok := errors.AsType[*guards.Error](err); !ok || refusal.Guard != guards.Composed || refusal.Line == 0 {
			t.Errorf("%q: got %v, want a refusal of one line", edit, err)
		}
		if err := reader.Check(holding(t, state), string(truth.Complete), truth); err != nil {
			t.Errorf("%q: the next frame is refused too: %v", edit, err)
		}
	}
}

func TestAnEditOfWordsMustLeadToOnePlace(t *testing.T) {
	const state = `{"s":"one two two aaa","n":12,"o":{"s":"one"},"list":["red fox",{"t":"red hen"},345]}`
	edit := func(path string, words ...string) (text string) {
		for _, old := range words {
			text += fmt.Sprintf(" changed the words %q to \"x\"\n", old)
		}
		return notation.DeltaLead + path + ":\n" + text
	}
	for _, frame := range []string{
		edit("s"), edit("s", ""), edit("s", "six"), edit("s", "two"), edit("s", "aa"), edit("s", "aaa", "one"), edit("s", "one t", "two two"),
		edit("n", "12"), edit("o", "one"), edit("list", "red"), edit("list", "345"), edit("list", "foxred"),
	} {
		if err := new(guards.Reader).Read(holding(t, state), frame); err == nil {
			t.Errorf("accepted %s", frame)
		}
	}
	truth := truthOf(t, `{"s":"one two two aaa","n":12,"o":{"s":"one"},"list":["red x",{"t":"x"},345]}`)
	if err := new(guards.Reader).Check(holding(t, state), edit("list", "fox", "red hen"), truth); err != nil {
		t.Error(err)
	}
}

// The encoder no longer writes these, and saved frames have them.
func TestRetiredFormsAreStillRead(t *testing.T) {
	const text = `"t":"a\n\nb\n\nc\nd"`
	for _, test := range []struct{ before, edit, after string }{
		{text, "t:\n added before \"b\":\n> x\n", `"t":"a\n\nx\nb\n\nc\nd"`},
		{text, "t:\n removed first line up to but not \"b\"\n changed last line to:\n> x\n", `"t":"b\n\nc\nx"`},
		{text, "t:\n removed \"\" below \"b\" through last line\n", `"t":"a\n\nb"`},
		{text, "t (now 3 lines, CRLF):\n removed \"a\" through \"b\"\n", `"t":"\r\nc\r\nd"`},
		{`"l":[[1,5],[2,6]]`, "l:\n changed [2,6] to [2,7]\n", `"l":[[1,5],[2,7]]`},
		{`"l":[{"id":"a"},{"id":"b"}]`, "l:\n new order: b a\n came and went: c\n", `"l":[{"id":"b"},{"id":"a"}]`},
		{`"l":[{"n":1},{"n":2}]`, "l:\n [where n (before): n]\n 1 2\n 2 3\n", `"l":[{"n":2},{"n":3}]`},
	} {
		if err := new(guards.Reader).Check(holding(t, "{"+test.before+"}"), notation.DeltaLead+test.edit, truthOf(t, "{"+test.after+"}")); err != nil {
			t.Errorf("%q: %v", test.edit, err)
		}
	}
}
