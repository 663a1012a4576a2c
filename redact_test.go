package kernelframe_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

func TestRedactErrsTowardsHiding(t *testing.T) {
	for _, test := range [][3]string{
		{"**.password", `{"a":{"Password":"x"},"b":{"PASS_WORD":1}}`, "a: Password=<redacted>\nb: PASS_WORD=<redacted>"},
		{"**.authorization", `{"h":[["Authorization","x"],["Accept","y"]]}`, "h=[[Authorization,<redacted>],[Accept,y]]"},
		{"h.authorization", `{"h":[["authorization","x"]]}`, "h=[[authorization,<redacted>]]"},
		{"h.authorization", `{"h":["Authorization: Bearer x","Accept: y"]}`, `h=["Authorization:<redacted>","Accept: y"]`},
		{"argv.--password", `{"argv":["psql","--password","x","-h","y"]}`, "argv=[psql,--password,<redacted>,-h,y]"},
		{"**.password", `{"argv":["--password=x","--password=","y"]}`, `argv=["--password=<redacted>","--password=",<redacted>]`},
		{"env.PW.value", `{"env":["PW=a\nb","A=b"]}`, `env=["PW=<redacted>","A=b"]`},
		{"env.PW.value", `{"env":{"PW":"x","A":"b"}}`, "env: A=b PW=<redacted>"},
		{"**.password", `{"f":[{"type":"password","value":"x","was":""}]}`, "f (1 unnamed row):\n - type=password value=<redacted> was=\"\""},
		{"**.password", `{"f":{"name":"password","value":"x"}}`, "f: name=password value=<redacted>"},
		{"db.password", `{"db":[[{"password":"x","n":1}]]}`, "db=[[{n=1 password=<redacted>}]]"},
		{"users.*.token", `{"users":{"token":"x"}}`, "users: token=<redacted>"},
		{"users.*.name", `{"users":[{"name":"x","firm":{"name":"y"}}]}`, "users (1 unnamed row):\n - name=<redacted>\n  firm: name=y"},
		{"secret.**", `{"secret":"x"}`, "secret=<redacted>"},
		{"**.password", `{"a":"{\"db\": {\"password\": \"x\"}}","b":"{\"user\":1}","c":"a \"password\" field"}`, "a=<redacted>\n" + `b="{\"user\":1}"` + "\n" + `c="a \"password\" field"`},
		{"a.db.clé", `{"a":"got {\"db\":{\"cl\\u00e9\":\"x"}`, "a=<redacted>"},
		{"*", `{"a":"","b":null,"c":[],"d":{},"e":0,"f":false}`, "a=\"\"\nb=null\nc=[]\nd={}\ne=<redacted>\nf=<redacted>"},
	} {
		frame := next(t, &kernelframe.Session{Options: options{Redact: test[:1]}}, kernelframe.Wake{State: test[1]})
		if frame.Text != notation.KeyframeLead+test[2]+"\n" || frame.Unmatched != nil {
			t.Errorf("%s on %s: %v\n%s", test[0], test[1], frame.Unmatched, frame.Text)
		}
	}
}

func TestOmitKnowsARowByAnyFieldThatCouldNameIt(t *testing.T) {
	frame := next(t, &kernelframe.Session{Options: options{Omit: []string{"env.PW.value"}}}, kernelframe.Wake{
		State: `{"env":[{"id":1,"name":"PW","value":"s3cret"},{"id":2,"name":"NEXT","value":"PW"}]}`,
		Panes: []kernelframe.Pane{{Restates: []string{"env.1.value"}}},
	})
	if strings.Contains(frame.Text, "s3cret") || !strings.Contains(frame.Text, "value=PW") || !strings.HasSuffix(frame.Text, "env.1.value UNKNOWN\n") {
		t.Errorf("got %s", frame.Text)
	}
}

var ballast = strings.Repeat("this stands still ", 40)

func TestNoDeltaQuotesWhatHasComeToBeHidden(t *testing.T) {
	redact := options{Resume: true, Redact: []string{"**.token"}}
	for name, test := range map[string]struct {
		first, then   options
		before, after string
		want          encoder.Reason
	}{
		"redact is added": {options{}, redact, `[{"token":"s3cret","n":1},{"token":"s3cret2","n":1}]`, `[{"token":"new","n":1}]`, encoder.OptionsChanged},
		"omit is added":   {options{}, options{Resume: true, Omit: []string{"l.s3cret"}}, `[{"id":"s3cret"},{"id":1}]`, `[{"id":1}]`, encoder.OptionsChanged},
		"a label comes":   {redact, redact, `["` + ballast + `","s3cret"]`, `["` + ballast + `","token","s3cret"]`, encoder.StructuralChange},
		"nothing is new":  {redact, redact, `[{"token":"s3cret"},"token=s3cret",["token","s3cret"]]`, `[{"token":"s3cret2"},"token=s3cret"]`, encoder.NoReason},
	} {
		var history thread
		history.next(t, &kernelframe.Session{Options: test.first}, `{"z":"`+ballast+`","l":`+test.before+`}`)
		frame := history.next(t, &kernelframe.Session{Options: test.then}, `{"z":"`+ballast+`","l":`+test.after+`}`)
		if frame.Reason != test.want || strings.Contains(strings.ReplaceAll(frame.Text+frame.Detail, "l.s3cret", ""), "s3cret") {
			t.Errorf("%s: %+v", name, frame)
		}
	}
}

// disguised returns a value that holds a secret under the label password, in some shape and letter case.
func disguised(random randomstate.Source, depth int) any {
	label := randomstate.Pick(random, []string{"password", "Password", "PASSWORD", "pass_word", "--password"})
	secret := fmt.Sprint("s3cret", random.IntN(6))
	if depth == 0 {
		value := randomstate.Pick(random, []any{secret, secret, secret + "\n" + secret, []any{secret}, map[string]any{secret: secret}})
		return randomstate.Pick(random, []any{
			map[string]any{label: value, "n": random.IntN(2)},
			[]any{map[string]any{label: value, "n": 1}, map[string]any{label: secret + "b", "n": 1}},
			[]any{"psql", label, value, "-v"},
			[]any{[]any{label, value}, []any{"user", "pat"}},
			[]any{label + "=" + secret, "user=pat"},
			[]any{map[string]any{"name": label, "value": value}},
			[]any{map[string]any{"id": random.IntN(2), "name": label, "value": value}},
			map[string]any{"name": label, "value": value},
		})
	}
	inner := disguised(random, depth-1)
	text, _ := json.MarshalIndent(inner, "", " ")
	compact, _ := json.Marshal(inner)
	return randomstate.Pick(random, []any{[]any{inner}, []any{inner, disguised(random, 0)}, string(text), string(compact)})
}

func TestASecretIsInNoFrameWhateverItsShapeAndTheOptionsBefore(t *testing.T) {
	hidden, deltas := 0, 0
	for seed := range uint64(*seeds * 10) {
		random := randomstate.New(seed)
		plain := options{Policy: kernelframe.Policy(1 + seed%4), Resume: seed/4%2 == 0, Encoding: kernelframe.Encoding(random.IntN(3))}
		workers, history, hiding := make([]kernelframe.Session, 2), thread{}, plain
		state := map[string]any{"z": ballast, "db": disguised(random, 0)}
		for turn := range 12 {
			if turn > 0 && random.IntN(4) == 0 {
				hiding = plain
				if pattern := randomstate.Pick(random, []string{"**.password", "db.password", "*.PassWord", "db.**", "db", ""}); pattern == "db" {
					hiding.Omit = []string{pattern}
				} else if pattern != "" {
					hiding.Redact = []string{pattern}
				}
			}
			if state["turn"] = turn; random.IntN(2) == 0 {
				state["db"] = disguised(random, random.IntN(4))
			}
			worker := &workers[random.IntN(len(workers))]
			if random.IntN(4) == 0 {
				*worker = kernelframe.Session{}
			}
			worker.Options = hiding
			text, _ := json.Marshal(state)
			delivered := history
			frame := delivered.next(t, worker, string(text))
			if random.IntN(6) > 0 {
				history = delivered
			}
			if len(hiding.Omit)+len(hiding.Redact) == 0 {
				continue
			}
			if hidden++; frame.IsDelta() {
				deltas++
			}
			if strings.Contains(frame.Text+frame.Detail, "s3c") || frame.Unmatched != nil {
				t.Fatalf("seed %d, %+v on %s gives %+v", seed, hiding, text, frame)
			}
		}
	}
	if deltas < hidden/5 || hidden < *seeds*40 {
		t.Errorf("%d deltas in %d frames are too few", deltas, hidden)
	}
}

func BenchmarkManyPatterns(b *testing.B) {
	var rows []string
	for i := range 30_000 {
		rows = append(rows, fmt.Sprintf(`{"id":"A%d","summary":"p99 above %d ms","acked":false,"owner":{"team":"core","on_call":"pat"}}`, i, i))
	}
	wake, patterns := kernelframe.Wake{State: `{"alerts":[` + strings.Join(rows, ",") + `]}`}, []string{}
	for i := range kernelframe.MaxPatterns {
		patterns = append(patterns, fmt.Sprint("**.secret", i))
	}
	for name, cuts := range map[string]options{"none": {}, "omit": {Omit: patterns}, "redact": {Redact: patterns}} {
		b.Run(name, func(b *testing.B) {
			for session := (&kernelframe.Session{Options: cuts}); b.Loop(); {
				next(b, session, wake)
			}
		})
	}
}
