package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/testing/servertest"
)

// pasted returns the arguments that a shell makes of some text.
func pasted(t *testing.T, text string) []string {
	out, err := exec.Command("sh", "-c", `printf '%s\n' `+text).Output()
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

func numberIn(t *testing.T, text, expression string) int {
	t.Helper()
	found := regexp.MustCompile(expression).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no %s in %s", expression, text)
	}
	number, _ := strconv.Atoi(found[1])
	return number
}

var cutRow = regexp.MustCompile(`(?m)^ +(\d+) +[\d.]+%  (--.*)$`)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// followAdvice pastes each cut, and checks what it takes off the bill of a row. It returns the report.
func followAdvice(t *testing.T, trace, row string, flags ...string) outcome {
	t.Helper()
	total, args := `\n  `+row+` +(\d+) `, append([]string{"replay", "-"}, flags...)
	report := framectl(t, trace, args...)
	for _, cut := range cutRow.FindAllStringSubmatch(report.stdout, -1) {
		got := framectl(t, trace, slices.Concat(args, []string{"--no-advice"}, pasted(t, cut[2]))...)
		promised, _ := strconv.Atoi(cut[1])
		if off := numberIn(t, report.stdout, total) - numberIn(t, got.stdout, total) - promised; off*off > 1 || got.stderr != "" {
			t.Errorf("%s is out by %d: %s", cut[0], off, got.stderr)
		}
	}
	return report
}

func TestAdviceOnTheClusterTraceLeadsWithBookkeeping(t *testing.T) {
	turns := strings.SplitAfter(read(t, servertest.ExamplePath("cluster")), "\n")[:6]
	report := framectl(t, strings.Join(turns, ""), "replay", "-")
	report.expect(t, 0, "--redact '**.env.DATABASE_URL.value'", "Only you can judge")
	if first := cutRow.FindString(report.stdout); !strings.Contains(first, "--omit 'pods.items.*.metadata.managedFields'") {
		t.Errorf("the first cut is %s", first)
	}
}

func TestAdviceNamesACostlyFieldWithItsTrueSaving(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var trace strings.Builder
	for turn := range 30 {
		var words []string
		for range 150 {
			words = append(words, fmt.Sprint(random.IntN(1e6)))
		}
		fmt.Fprintf(&trace, `{"turn":%d,"tabs":[{"id":"a","title":"Home","it's $HOME":%q}],"noise":%d}`+"\n", turn, strings.Join(words, " "), random.Int())
	}
	for row, flags := range map[string][]string{"auto": nil, "checkpointed": {"--policy", "checkpointed", "--workers", "2", "--omit", "noise"}} {
		report := followAdvice(t, trace.String(), row, flags...)
		if share := numberIn(t, report.stdout, `--omit 'tabs\.\*\."it'\\''s \$HOME"'  # the field is (\d+)% of what the state costs`); share < 80 {
			t.Errorf("%s: the field is put at %d%%", row, share)
		}
		if cuts := cutRow.FindAllString(report.stdout, -1); len(cuts) != 1 {
			t.Errorf("%s: the advice is %q", row, cuts)
		}
	}
}

func TestAdviceNeverRoundsAwayAMove(t *testing.T) {
	if report := framectl(t, "", "replay", "testdata/advice-rounds-prices.jsonl"); strings.Contains(report.stdout, "--round") {
		t.Errorf("rates and a map are rounded: %s", report.stdout)
	}
	// The sums have the noise of binary arithmetic, and the other number differs from one turn or field to the next by a step.
	for step, want := range map[float64]string{0.5: "**=6", 3e-8: "**=9"} {
		for _, others := range []func(turn float64) (bid, ask float64){
			func(turn float64) (float64, float64) { return 7.5 + turn*step, 0 },
			func(turn float64) (float64, float64) { return 7.5 + turn, 7.5 + turn + step },
		} {
			var trace strings.Builder
			for turn := range 10 {
				var sums []string
				for i := range 20 {
					sums = append(sums, fmt.Sprintf("%d.30000000000000004", 100+i+20*turn))
				}
				bid, ask := others(float64(turn))
				fmt.Fprintf(&trace, `{"sums":[%s],"bid":%v,"ask":%v}`+"\n", strings.Join(sums, ","), bid, ask)
			}
			framectl(t, trace.String(), "replay", "-").expect(t, 0, "--round '"+want+"'  # 100.30000000000000004 becomes 100.3,")
		}
	}
}

// redactions returns the flags that a report's secrets come with. It must quote none of them.
func redactions(t *testing.T, trace string, given ...string) (flags []string) {
	t.Helper()
	report := framectl(t, trace, append([]string{"replay", "-", "--json"}, given...)...).stderr
	for _, line := range regexp.MustCompile(`(?m)^  --redact .*$`).FindAllString(report, -1) {
		flags = append(flags, pasted(t, line)...)
	}
	if strings.Contains(report, "HUSH") || strings.Contains(report, "FAKE") || !strings.Contains(report, "\nadvice ") {
		t.Errorf("the report is %s", report)
	}
	return flags
}

func TestASecretInAPageIsFoundAndAPlaceholderIsNot(t *testing.T) {
	trace := read(t, "testdata/secret-in-a-page.jsonl")
	got := framectl(t, trace, append([]string{"replay", "-"}, redactions(t, trace)...)...)
	if got.expect(t, 0, "your_key_here", "kim"); strings.Contains(got.stdout, "FAKE") || strings.Contains(got.stdout, "\nsecrets ") {
		t.Errorf("got %s", got.stdout)
	}

	secrets := []string{`- textbox "Password" [ref=e7]: hushword`, "Your password is HUSH-4471.", "Password: HUSH_1\nGo", `<input type="password" value="HUSH">`,
		`<input value="HUSH" type="password">`, "API_KEY=your_key_here API_KEY=HUSH"}
	harmless := []string{`- textbox "Password" [ref=e7]` + "\n- button: Sign in", `- textbox "Password": ••••••••`, "Password: required.", "Forgot your password?",
		"Password: 8 characters or more", "API_KEY=<key>", "API_KEY=${KEY}", "password=********", "db://user:password@host", "sk-xxxxxxxxxxxxxxxxxxxx", "Bearer YOUR_ACCESS_TOKEN_HERE"}
	fields, want := []string{`"password":"<your password>"`}, []string(nil)
	for i, text := range slices.Concat(secrets, harmless) {
		if fields = append(fields, fmt.Sprintf(`"f%d":%q`, i, text)); i < len(secrets) {
			want = append(want, "--redact", fmt.Sprint("f", i))
		}
	}
	if flags := redactions(t, "{"+strings.Join(fields, ",")+"}"); !slices.Equal(flags, want) {
		t.Errorf("got %q, want %q", flags, want)
	}
}

func TestACopyOfARedactedValueIsFound(t *testing.T) {
	const trace = `{"a":"typed HUSH-4471","b":"said HUSHword","c":{"HUSH-4471":1},"pin":"HUSH-4471","password":"HUSHword","mode":"staging","d":"staging"}
		{"e":["later HUSH-4471"]}`
	want := []string{"--redact", "a", "--redact", "b", "--redact", "c", "--redact", "e.*"}
	if flags := redactions(t, trace, "--redact", "pin", "--redact", "password", "--redact", "mode"); !slices.Equal(flags, want) {
		t.Errorf("got %q", flags)
	}
}

func TestSecretsArePointedOutWithoutTheirValues(t *testing.T) {
	const trace = `{"plain":1}
	{"db":{"dbPassword":"HUSH1","url":"postgres://me:HUSH2@db/x"},"env":[{"name":"API_TOKEN","value":"HUSH3"},{"name":"DSN","value":"amqp://a:HUSH4@b"},{"name":"MODE","value":"fast"}],
	"form":[{"role":"textbox","text":"Password","value":"HUSH5"}],"args":["-v","--password=HUSH6"],"credentials":{"aws":{"a":"HUSH7"}},
	"pem":"-----BEGIN RSA PRIVATE KEY-----\nHUSH8\n","quota":{"sk-HUSH9aaaaaaaaaaaaaaaaaaa":1},"rows":[{"id":"sk-HUSH0aaaaaaaaaaaaaaaaaaa","n":1}],
	"shown":{"max_tokens":4096,"token":"ETH","has_password":true,"nextPageToken":"abcdefghijk","secret":"","home":"https://example.com/a@b"}}`
	flags := redactions(t, trace)
	if len(flags) != 2*10 {
		t.Errorf("want ten patterns: %q", flags)
	}
	got := framectl(t, trace, append([]string{"replay", "-"}, flags...)...)
	got.expect(t, 0, "fast", "4096", "ETH", "abcdefghijk", "example.com/a@b", "The JSON rows are of the uncut state")
	if strings.Contains(got.stdout, "HUSH") || strings.Contains(got.stdout, "\nsecrets ") || got.stderr != "" {
		t.Errorf("with %q: %+v", flags, got)
	}
}

func TestWithNowhereToCopyTheTraceOnlyTheAdviceIsLost(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	framectl(t, `{"a":1}`, "replay", "-").expect(t, 0, "there is no advice", "frames     1")
}
