package kernel_test

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
	"github.com/kernelframe/kernelframe/kernel"
)

func render(state string, sections []string, keys map[string]string) (string, error) {
	shape, err := kernel.NewShape(kernel.Declaration{Sections: sections, Keys: keys})
	if err != nil {
		return "", err
	}
	root, err := new(kernel.Builder).FromJSON(state, shape, kernel.Limits{Depth: 6, Cells: 40})
	if err != nil {
		return "", err
	}
	w := notation.Writer{Limit: math.MaxInt}
	w.Keyframe(root)
	return strings.TrimPrefix(string(w.Buf), notation.KeyframeLead), nil
}

func TestRendering(t *testing.T) {
	for _, test := range []struct {
		name, state string
		sections    []string
		keys        map[string]string
		want        string
	}{
		{name: "literals pass through", state: `{"b":1.50,"a":12345678901234567890,"c":-0,"d":1E+2}`, want: "a=12345678901234567890\nb=1.50\nc=-0\nd=1E+2\n"},
		{name: "absence", state: `{"a":[],"b":{},"c":"none","d":"UNKNOWN","e":null,"f":"null"}`, want: "a=[]\nb={}\nc=\"none\"\nd=UNKNOWN\ne=null\nf=\"null\"\n"},
		{name: "escapes have one spelling", state: `{"\u0061":"\u00e9\/","b":"\u0009\u202E"}`, want: "a=é/\nb=\"\\t\\u202e\"\n"},
		{name: "as files are saved", state: "\ufeff{\r\n \"a\" : 1\r\n}\r\n\r\n", want: "a=1\n"},
		{name: "nothing", state: `{}`, want: "{}\n"},
		{name: "top-level array", state: `[3,1,2]`, want: "(the state is this one list)\nitems=[3,1,2]\n"},
		{name: "declared sections", state: `{"a":null,"z":1}`, sections: []string{"z", "m", "a"}, want: "z=1\nm=UNKNOWN\na=UNKNOWN\n"},
		{name: "id comes first", state: `{"l":[{"name":"n","ID":7}]}`, want: "l (1 row by ID):\n 7: name=n\n"},
		{name: "strings that read as numbers", state: `{"a":["8080","1.10","1e5","-.5","007","1e","1.2.3"]}`, want: `a=["8080","1.10","1e5","-.5","007",1e,1.2.3]` + "\n"},
		{name: "broken characters", state: `{"a":"Sale \uD83D","b":"x` + "\xe9" + `\n\ud83d\ude00\udc00"}`, want: "a=\"Sale \\ud83d\"\nb (2 lines):\n>\"x\\udce9\"\n>\"😀\\udc00\"\n"},
		{name: "joiners", state: `{"a":"می\u200cروم 👩\u200d💻","b":"a\u200db"}`, want: "a=\"می\u200cروم 👩\u200d💻\"\nb=\"a\\u200db\"\n"},
		{name: "numbered keys", state: `{"s":{"10":1,"9":1,"a10b":1,"a9c":1,"1234567890":1,"999999999":1}}`, want: "s: 9=1 10=1 999999999=1 1234567890=1 a9c=1 a10b=1\n"},
		{name: "CRLF", state: `{"a":"x\r\n\r\ny\r\n"}`, want: "a (3 lines, CRLF, ends in a newline):\n> x\n>\n> y\n"},
		{name: "a repeated id is not replaced by another field", state: `{"l":[{"id":1,"name":"x"},{"id":"1","name":"y"}]}`, want: "l (2 unnamed rows):\n [id name]\n 1 x\n \"1\" y\n"},
		{name: "the list's own thing", state: `{"open_orders":[{"account_id":1,"orderId":"o","symbol":"A"}]}`, want: "open_orders (1 row by orderId):\n o: account_id=1 symbol=A\n"},
		{name: "related things", state: `{"orders":[{"account_id":1,"date":"d","symbol":"A"}]}`, want: "orders (1 unnamed row):\n - account_id=1 date=d symbol=A\n"},
		{name: "a related thing's name", state: `{"l":[{"assignee":{"name":"a"},"n":1}]}`, want: "l (1 unnamed row):\n - n=1\n  assignee: name=a\n"},
		{name: "a nested id leaves nothing empty", state: `{"l":[{"metadata":{"name":"a"},"n":1},{"metadata":{"name":"b"}}]}`, want: "l (2 rows by metadata.name):\n a: n=1\n b\n"},
		{name: "a declared path", state: `{"l":[{"a":{"b":1,"c":2},"id":3}]}`, keys: map[string]string{"l": "a.b"}, want: "l (1 row by a.b):\n 1: id=3\n  a: c=2\n"},
		{name: "a declared name with a dot", state: `{"l":[{"a.b":1,"id":3}]}`, keys: map[string]string{"l": "a.b"}, want: "l (1 row by \"a.b\"):\n 1: id=3\n"},
		{name: "an unknown id names nothing", state: `{"l":[{"id":"UNKNOWN"}]}`, want: "l (1 unnamed row):\n - id=UNKNOWN\n"},
		{name: "unlike rows share no table", state: `{"l":[{"id":"a","x":1},{"id":"b","y":2}]}`, want: "l (2 rows by id):\n a: x=1\n b: y=2\n"},
		{
			name: "declared keys", state: `{"m":[{"id":"a","l":[{"id":1,"sku":"s"}]}]}`, keys: map[string]string{"m.*.l": "sku"},
			want: "m (1 row by id):\n a:\n  l (1 row by sku):\n   s: id=1\n",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got, err := render(test.state, test.sections, test.keys); got != test.want || err != nil {
				t.Errorf("got %v\n%s\nwant\n%s", err, got, test.want)
			}
		})
	}
}

func TestRefusalsNameThePlace(t *testing.T) {
	for state, want := range map[string]string{
		``:                              "broken JSON at byte 0: there is no value",
		`5`:                             "the state must be a JSON object or array",
		`{"a":1} {}`:                    "more text follows the state, which ends at byte 7",
		`{"a":{"b":[1,tru]}}`:           "a.b[1]: broken JSON at byte 16",
		`{"a":{"b":1`:                   "a: broken JSON at byte 11",
		`{"a":"\ud83d` + "\xe9" + `"}`:  "byte 12: half of a surrogate pair is followed by a byte that is not UTF-8",
		`{"a":"\ud80"}`:                 "a: broken JSON",
		`{"a":[{"x":1,"\u0078":2}]}`:    "a[0].x: duplicate key",
		`{"l":[{"sku":1},{"sku":"1"}]}`: "l[1].sku: duplicate row id 1",
		`{"l":[{"sku":1},{"other":2}]}`: "l[1].sku: a row needs a string or a number",
		`{"l":[1,2]}`:                   "l[0].sku: a row needs a string or a number",
		`{"a":1,"surprise":2}`:          "surprise: undeclared section",
		`{"a":[[[[[[1]]]]]]}`:           "a[0][0][0][0][0]: over the nesting limit of 6",
		`[` + strings.Repeat("0,", 50):  "items[39]: over the cells limit of 40",
	} {
		_, err := render(state, []string{"a", "l"}, map[string]string{"l": "sku"})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", state, err, want)
		}
	}
}

func TestNumber(t *testing.T) {
	for f, want := range map[float64]string{
		math.Copysign(0, -1): "0", 4.83: "4.83", -25: "-25", 1e20: "100000000000000000000", 1e21: "1e+21", 1e-8: "0.00000001",
		1e-10: "1e-10", math.NaN(): "UNKNOWN", math.Inf(-1): "-Infinity",
	} {
		if got := notation.Number(f); got != want {
			t.Errorf("Number(%v) = %s, want %s", f, got, want)
		}
	}
	random := randomstate.New(1)
	for range 10000 {
		f := math.Float64frombits(random.Uint64())
		if back, _ := strconv.ParseFloat(notation.Number(f), 64); back != f && !math.IsNaN(f) {
			t.Fatalf("%v reads back as %v", f, back)
		}
	}
}

func TestAnchors(t *testing.T) {
	for text, want := range map[string]string{
		`positions."BRK.B".qty`: `positions."BRK.B".qty`, `"a".added`: `a."added"`, `""`: `""`,
		``: "", `a.`: "", `.a`: "", `a..b`: "", `a b`: "", `"a`: "", `"a"b`: "", `"\x"`: "", `a.*`: "", "a\n": "",
	} {
		if got, err := notation.ParseAnchor(text); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("ParseAnchor(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzFromJSON(f *testing.F) {
	f.Add(`{"a":[{"id":"x\n","b":[1,{"c":null}]}],"":1.50}`)
	f.Fuzz(func(t *testing.T, state string) {
		text, err := render(state, nil, nil)
		_, invalid := errors.AsType[*kernel.InputError](err)
		if _, tooLarge := errors.AsType[*kernel.LimitError](err); err != nil && !invalid && !tooLarge {
			t.Fatalf("an error of no known type: %v", err)
		}
		if strings.Contains(text, "\n\n") || strings.ContainsFunc(strings.ReplaceAll(text, "\n", ""), notation.IsLineBreak) {
			t.Fatalf("a stray line break in %q", text)
		}
	})
}
