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

// followAdvice pastes each piece of advice, and checks what it saves. It returns the report, and the
// share of the tokens that is left with all of it.
func followAdvice(t *testing.T, trace string, flags ...string) (report outcome, share float64) {
	t.Helper()
	const tokensSent = `\ntokens +(\d+) sent`
	args := append([]string{"replay", "-"}, flags...)
	sentWith := func(text string) int {
		got := framectl(t, trace, slices.Concat(args, []string{"--no-advice"}, pasted(t, text))...)
		if got.stderr != "" || strings.Contains(got.stdout, "\nadvice ") {
			t.Errorf("%s: %+v", text, got)
		}
		return numberIn(t, got.stdout, tokensSent)
	}
	report = framectl(t, trace, args...)
	before := numberIn(t, report.stdout, tokensSent)
	for _, row := range regexp.MustCompile(`(?m)^ +(\d+) +[\d.]+%  (--.*)$`).FindAllStringSubmatch(report.stdout, -1) {
		if saved := before - sentWith(row[2]); strconv.Itoa(saved) != row[1] {
			t.Errorf("%s saves %d", row[0], saved)
		}
	}
	promised := numberIn(t, report.stdout, `To send (\d+) tokens`)
	if got := sentWith(report.stdout[strings.LastIndex(report.stdout, "  --options"):]); got != promised {
		t.Errorf("all of the advice sends %d tokens, not %d", got, promised)
	}
	return report, float64(promised) / float64(before)
}

func TestAdviceOnTheClusterTrace(t *testing.T) {
	trace, err := os.ReadFile(servertest.ExamplePath("cluster"))
	if err != nil {
		t.Fatal(err)
	}
	report, share := followAdvice(t, string(trace), "--policy", "conversation-cached")
	if report.expect(t, 0, "--redact '**.env.DATABASE_URL.value'", "Only you can judge"); share > 0.6 {
		t.Errorf("%.3f of the tokens are left", share)
	}
}

func TestAdviceIsMeasuredOnTheRunAsItWasGiven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	hex := func() string { return fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()) }
	var trace strings.Builder
	for range 8 {
		var seats []string
		for _, n := range random.Perm(12) {
			seats = append(seats, fmt.Sprintf(`{"spot":"s%d","load":%d,"kind":"a window seat over the wing, with room for the legs"}`, n, random.IntN(9)))
		}
		parent := hex()
		fmt.Fprintf(&trace, `{"it's $HOME":%q,"own":%q,"child":{"parent":%q},"orders":[{"id":%q,"px":%v}],"lat":%v,"noise":%q,"seats":[%s]}`+"\n",
			hex(), parent, parent, hex(), random.Float64(), 50+random.Float64(), "n"+strconv.Itoa(random.Int()), strings.Join(seats, ","))
	}
	for _, flags := range [][]string{nil, {"--policy", "checkpointed", "--workers", "2", "--compact-every", "5", "--options", `{"omit":["noise"],"resume":true}`}} {
		report, _ := followAdvice(t, trace.String(), flags...)
		report.expect(t, 0, `--omit '**."it'\''s $HOME"'`, `--round '**=2' --round '**.lat=5'`)
		if needed := regexp.MustCompile(`leave out (own|parent|id|kind|noise)`).FindString(report.stdout); needed != "" {
			t.Errorf("the advice is to %s", needed)
		}
	}
}

func TestAdviceNamesRowsWhereThatHelps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var trace strings.Builder
	for range 10 {
		var rows []string
		for n := range 12 {
			rows = append(rows, fmt.Sprintf(`{"id":%d,"spot":"s%d","about":"seat %d is over the wing, with room for the legs"}`, n/2, n, n))
		}
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		fmt.Fprintf(&trace, `{"seats":[%s]}`+"\n", strings.Join(rows, ","))
	}
	report, _ := followAdvice(t, trace.String())
	report.expect(t, 0, "--keys 'seats=spot'")
	// A key that fails at the last wake would end the user's stream.
	framectl(t, trace.String()+`{"seats":[{"spot":"a"},{"spot":"a"}]}`, "replay", "-").expect(t, 0, "advice     no ")
}

func TestSecretsArePointedOutWithoutTheirValues(t *testing.T) {
	const trace = `{"plain":1}
	{"db":{"dbPassword":"HUSH1","url":"postgres://me:HUSH2@db/x"},"env":[{"name":"API_TOKEN","value":"HUSH3"},{"name":"DSN","value":"amqp://a:HUSH4@b"},{"name":"MODE","value":"fast"}],
	"form":[{"role":"textbox","text":"Password","value":"HUSH5"}],"args":["-v","--password=HUSH6"],"credentials":{"aws":{"a":"HUSH7"}},
	"pem":"-----BEGIN RSA PRIVATE KEY-----\nHUSH8\n","quota":{"sk-HUSH9aaaaaaaaaaaaaaaaaaa":1},"rows":[{"id":"sk-HUSH0aaaaaaaaaaaaaaaaaaa","n":1}],
	"shown":{"max_tokens":4096,"token":"ETH","has_password":true,"nextPageToken":"abcdefghijk","secret":"","home":"https://example.com/a@b"}}`
	report := framectl(t, trace, "replay", "-", "--json").stderr
	var flags []string
	for _, line := range regexp.MustCompile(`(?m)^  --redact .*$`).FindAllString(report, -1) {
		flags = append(flags, pasted(t, line)...)
	}
	if strings.Contains(report, "HUSH") || len(flags) != 2*10 {
		t.Errorf("want ten patterns and no value: %s", report)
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
