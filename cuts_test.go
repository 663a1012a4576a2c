package kernelframe_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

type options = kernelframe.Options

func TestOmitRedactAndRound(t *testing.T) {
	const env = `{"env":[{"name":"LEVEL","value":"info"},{"name":"PASSWORD","value":"hunter2"}]}`
	for name, test := range map[string]struct {
		options     options
		state, want string
	}{
		"any depth":          {options{Omit: []string{"**.etag"}}, `{"etag":1,"a":[{"etag":2,"n":1},[{"etag":3,"n":2}]]}`, "(left out: **.etag)\na=[{n=1},[{n=2}]]\n"},
		"nothing left":       {options{Omit: []string{"a.**", "b.*.x"}}, `{"a":{"x":1},"b":[{"x":1}],"c":{}}`, "(left out: a.**, b.*.x)\na=<omitted>\nb=[<omitted>]\nc={}\n"},
		"the whole state":    {options{Omit: []string{"*"}}, `{"a":1}`, "(left out: *)\n"},
		"a declared section": {options{Omit: []string{"a", "c"}, Sections: []string{"b", "a"}}, `{"a":1,"b":2,"c":3}`, "(left out: a, c)\nb=2\na=<omitted>\n"},
		"a row by its name":  {options{Redact: []string{"env.PASSWORD.value"}}, env, "env (2 rows by name):\n [name value]\n LEVEL info\n PASSWORD <redacted>\n"},
		"a name that repeats": {
			options{Redact: []string{"env.PASSWORD.value"}}, strings.Replace(env, "LEVEL", "PASSWORD", 1),
			"env (2 unnamed rows):\n [name value]\n PASSWORD <redacted>\n PASSWORD <redacted>\n",
		},
		"rows with another id": {options{Redact: []string{"e.P.value"}}, `{"e":[{"id":1,"name":"P","value":"x"}]}`, "e (1 row by id):\n 1: name=P value=<redacted>\n"},
		"a declared id":        {options{Redact: []string{"u.*.mail"}, Keys: map[string]string{"u": "mail"}}, `{"u":[{"mail":"a","n":1}]}`, "u (1 unnamed row):\n - mail=<redacted> n=1\n"},
		"a container, a text":  {options{Redact: []string{"a", "t"}}, `{"a":{"key":1},"t":"x\ny","s":"<redacted>"}`, "a=<redacted>\ns=\"<redacted>\"\nt=<redacted>\n"},
		"the most exact wins": {
			options{Round: map[string]int{"**": 1, "a.fine": 3}}, `{"a":{"fine":[0.12345],"x":0.12345,"s":"0.12345"},"r":[{"id":1.25,"x":1.25}]}`,
			"(rounded: ** to 1 decimals, a.fine to 3 decimals)\na: fine=[0.123] s=\"0.12345\" x=0.1\nr (1 row by id):\n \"1.25\": x=1.3\n",
		},
		"keys at any depth": {options{Keys: map[string]string{"**.l": "k"}}, `{"a":[{"l":[{"k":"x","n":1}]}]}`, "a (1 unnamed row):\n -\n  l (1 row by k):\n   x: n=1\n"},
	} {
		if frame := next(t, &kernelframe.Session{Options: test.options}, kernelframe.Wake{State: test.state}); frame.Text != notation.KeyframeLead+test.want || frame.Unmatched != nil {
			t.Errorf("%s: %v\n%s", name, frame.Unmatched, frame.Text)
		}
	}
}

func rounded(t *testing.T, number string, decimals int) string {
	text := next(t, &kernelframe.Session{Options: options{Round: map[string]int{"x": decimals}}}, kernelframe.Wake{State: `{"x":` + number + `}`}).Text
	return strings.TrimSpace(text[strings.Index(text, "\nx=")+3:])
}

func TestRoundingIsDecimalAndNeverGivesZero(t *testing.T) {
	for number, want := range map[string]string{
		"1.005": "1.01", "-2.675": "-2.68", "9.999": "10", "1.50": "1.50", "0.005": "0.01", "0.00412345": "0.0041", "-1.3075e-06": "-0.0000013", "1.234e-400": "1.2e-400",
		"0.000": "0", "12345.678e-2": "123.46", "1e400": "1e400", "12345678901234567890.126": "12345678901234567890.13", "1e-99999999999": "1e-99999999999",
	} {
		if got := rounded(t, number, 2); got != want {
			t.Errorf("%s gives %s, want %s", number, got, want)
		}
	}
	random := randomstate.New(1)
	for range 3000 {
		number, decimals := fmt.Sprintf("%d.%04de%d", random.IntN(200)-100, random.IntN(10000), random.IntN(10)-7), random.IntN(4)
		exact, _ := new(big.Rat).SetString(number)
		got, _ := new(big.Rat).SetString(rounded(t, number, decimals))
		if want, _ := new(big.Rat).SetString(exact.FloatString(decimals)); got.Sign() != exact.Sign() || want.Sign() != 0 && got.Cmp(want) != 0 {
			t.Fatalf("%s to %d decimals gives %s", number, decimals, got.FloatString(12))
		}
	}
}

func TestAPatternIsReportedWheneverItMatchesNothing(t *testing.T) {
	session := &kernelframe.Session{Options: options{
		Omit: []string{"a"}, Redact: []string{"a.b", "pasword"}, Round: map[string]int{"late": 2}, Keys: map[string]string{"empty": "k", "rowz": "k"},
	}}
	for _, wake := range [][2]string{
		{`{"a":{"b":1},"password":1,"empty":[]}`, "redact: pasword, round: late, keys: rowz"},
		{`{"late":1,"empty":[]}`, "omit: a, redact: a.b, redact: pasword, keys: rowz"},
	} {
		if got := strings.Join(next(t, session, kernelframe.Wake{State: wake[0]}).Unmatched, ", "); got != wake[1] {
			t.Errorf("got %q, want %q", got, wake[1])
		}
	}
}

func TestWhatIsCutIsNotRestatedAsAbsent(t *testing.T) {
	session := &kernelframe.Session{Options: options{Omit: []string{"a.x"}, Redact: []string{"a.y", "l.*", "r.*.id"}}}
	frame := next(t, session, kernelframe.Wake{
		State: `{"a":{"x":1,"y":2},"l":["A"],"r":[{"id":"A"}]}`, Panes: []kernelframe.Pane{{Restates: []string{"a.x", "a.y", "a.z", "l.A", "r.A"}}},
	})
	if !strings.HasSuffix(frame.Text, "  a.x UNKNOWN\n  a.y <redacted>\n  a.z absent\n  l.A UNKNOWN\n  r.A UNKNOWN\n") {
		t.Errorf("got %s", frame.Text)
	}
}

// plant gives every member of that name a value that must not be seen, some of them repeated or too deep.
func plant(random randomstate.Source, value any, name string) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if secret := fmt.Sprint("s3cret", random.IntN(40)); key == name {
				v[key] = randomstate.Pick(random, []any{secret, secret, secret, secret + "\n" + secret, map[string]any{secret: []any{[]any{secret}}}})
			} else {
				plant(random, v[key], name)
			}
		}
	case []any:
		for _, member := range v {
			plant(random, member, name)
		}
	}
}

func TestARedactedValueAppearsNowhere(t *testing.T) {
	shown, refused := 0, 0
	for seed := range uint64(*seeds * 3) {
		random := randomstate.New(seed)
		name, state := randomstate.Pick(random, []string{"id", "name", "symbol", "qty", "index"}), random.State()
		session := &kernelframe.Session{Options: options{
			Redact: []string{"**." + name}, Encoding: kernelframe.Encoding(random.IntN(3)), Policy: kernelframe.Policy(random.IntN(5)),
			Keys: randomstate.Pick(random, []map[string]string{nil, nil, {"rows": name}, {"*": name}}),
		}}
		for range 10 {
			state["rows"] = []any{map[string]any{name: 1, "n": 1}, map[string]any{name: 2, "n": random.IntN(3)}}
			plant(random, state, name)
			text, _ := json.Marshal(state)
			wake := kernelframe.Wake{State: string(text), Panes: []kernelframe.Pane{{Restates: []string{"rows", notation.Name(randomstate.Pick(random, randomstate.Awkward[:20]))}}}}
			if session.Limits.Depth = 4 + random.IntN(12); random.IntN(8) == 0 {
				wake.State = strings.Replace(wake.State, `"s3cret`, randomstate.Pick(random, []string{`s3cret`, `"\us3cret`, `"s3cret1":1,"s3cret1":1,"`}), 1)
			}
			frame, err := session.Next(t.Context(), wake)
			if all := fmt.Sprintf("%+v %v", frame, err); strings.Contains(all, "s3c") || len(frame.Trips) > 0 {
				t.Fatalf("seed %d: %s", seed, all)
			}
			if shown += strings.Count(frame.Text, notation.Redacted); err != nil {
				refused++
			}
			random.Edit(state, false)
		}
	}
	if shown < *seeds*10 || refused < *seeds {
		t.Errorf("%d redactions and %d errors are too few", shown, refused)
	}
}
