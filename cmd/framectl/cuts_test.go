package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestAPatternThatMatchedNothingIsReported(t *testing.T) {
	trace := servertest.File(t, `{"a":1} {"a":1,"x=y,z":2.25} {"a":2}`)
	flags := []string{trace, "--omit", "b", "--redact", "**.pasword", "--round", `"x=y,z"=1`}
	const want = "framectl: warning: the omit pattern b matched nothing in the trace, so it had no effect\n" +
		"framectl: warning: the redact pattern **.pasword matched nothing in the trace, so it had no effect\n"
	for _, command := range [][]string{{"replay"}, {"replay", "--workers", "2", "--no-advice"}, {"recall"}} {
		if got := framectl(t, "", append(command, flags...)...); got.exit != 0 || got.stderr != want {
			t.Errorf("%s: %+v", command, got)
		}
	}
	framectl(t, "", "replay", trace, "--round", "a").expect(t, 1, "give a pattern and a number of decimals")
	framectl(t, "", "replay", trace, "--options", `{"redact":["a"]}`, "--options", `{"omit":["b"]}`).expect(t, 0, "a=<redacted>", "(left out: b)")
}

func TestAPatternThatStoppedMatchingIsReported(t *testing.T) {
	got := framectl(t, `{"db":{"password":1}} {"store":{"password":1}}`, "replay", "-", "--redact", "db.password")
	if got.exit != 0 || !strings.Contains(got.stderr, "the redact pattern db.password stopped matching") {
		t.Errorf("%+v", got)
	}
}

func TestKeysThatDifferInHalfASurrogatePairAreReplayed(t *testing.T) {
	framectl(t, `{"\ud83d":1,"\ud83e":2}`, "replay", "-").expect(t, 0, `"\ud83e"=2`)
}

func TestVerifyFramesThatWereCut(t *testing.T) {
	for trace, cuts := range map[string][]string{
		"cluster":      {"--omit", "**.managedFields", "--redact", "**.env.DATABASE_URL.value", "--redact", "**.containerStatuses.*.name"},
		"pat":          {"--round", "**=0", "--omit", "budget.*"},
		"pat.requests": {"--requests", "--round", "positions=0", "--omit", "budget", "--redact", "owner"},
	} {
		path := servertest.ExamplePath(trace)
		frames := framectl(t, "", append([]string{"replay", path, "--json", "--no-advice"}, cuts...)...).stdout
		verify := append([]string{"verify", "-", "--trace", path}, cuts...)
		framectl(t, frames, verify...).expect(t, 0, "frames compose")
		framectl(t, frames, append(verify, "--omit", "other")...).expect(t, 1, "give the options that the frames were made with")
	}
	frames := framectl(t, `{"a":1.26}`, "replay", "-", "--json", "--round", "a=1").stdout
	framectl(t, frames, "verify", "-", "--round", "a=1", "--trace", servertest.File(t, `{"a":1.24}`)).expect(t, 1, "a: the composed kernel has 1.3, and the state has 1.2")
	framectl(t, frames, "verify", "-", "--redact", "a").expect(t, 1, "need --trace")
}

// secretStates returns wakes in which all that the patterns redact has HUSH in it, and nothing else has.
func secretStates(seed uint64) (wakes, patterns []string) {
	random := randomstate.New(seed)
	id := []string{"id", "name", "key", "other"}[seed%4]
	hush := func() string { return fmt.Sprintf("HUSH%d", random.Int()) }
	secret := func() any {
		return randomstate.Pick(random, []any{hush(), hush() + "\n" + hush(), "db://me:" + hush() + "@host", []any{hush()},
			map[string]any{hush(): 1.23456789, hush() + "_etag": hush(), hush() + "_password": "x"}})
	}
	noise := random.State()
	for wake := range 12 {
		random.Edit(noise, true)
		var users []any
		for n := range 1 + random.IntN(4) {
			users = append(users, map[string]any{id: hush(), "age": n + wake, "login": secret()})
		}
		env := []any{map[string]any{"name": "PASS", "value": secret()}, map[string]any{"name": randomstate.Pick(random, []string{"PASS", "MODE"}), "n": wake}}
		text, _ := json.Marshal(map[string]any{"noise": noise, "users": users, "env": env, "vault": secret(), "wake": wake})
		wakes = append(wakes, string(text))
	}
	return wakes, []string{"users.*." + id, "**.login", "env.PASS.value", "vault"}
}

func TestARedactedValueIsInNoOutput(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			wakes, patterns := secretStates(seed)
			var cuts []string
			for _, pattern := range patterns {
				cuts = append(cuts, "--redact", pattern)
			}
			run := func(exit int, stdin string, args ...string) string {
				t.Helper()
				got := framectl(t, stdin, args...)
				if got.exit != exit || strings.Contains(got.stdout+got.stderr, "HUSH") {
					t.Errorf("%q: want exit %d and no secret, got %+v", args, exit, got)
				}
				return got.stdout
			}
			cut := func(args ...string) []string { return append(args, cuts...) }
			trace, out := servertest.File(t, strings.Join(wakes, "\n")), t.TempDir()
			run(0, "", cut("replay", trace, "--all", "--encoding", "fields", "--html", filepath.Join(out, "page.html"))...)
			run(0, "", cut("recall", trace, "--export", filepath.Join(out, "quiz"))...)
			files := 0
			if err := filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
				if content, _ := os.ReadFile(path); err == nil && !entry.IsDir() {
					if files++; strings.Contains(string(content), "HUSH") {
						t.Errorf("%s has a secret", entry.Name())
					}
				}
				return err
			}); err != nil || files < 2 {
				t.Errorf("%d files were written: %v", files, err)
			}

			frames, uncut := run(0, "", cut("replay", trace, "--json")...), framectl(t, "", "replay", trace, "--json", "--no-advice").stdout
			run(0, frames, cut("verify", "-", "--trace", trace)...)
			run(1, frames, "verify", "-", "--trace", trace)
			run(1, uncut, cut("verify", "-", "--trace", trace)...)
			slices.Reverse(wakes)
			run(1, frames, cut("verify", "-", "--trace", servertest.File(t, strings.Join(wakes, "\n")))...)
		})
	}
}

func TestErrorsQuoteNothingThatIsRedacted(t *testing.T) {
	for trace, flags := range map[string][]string{
		`{"owner":{"HUSH":1,"HUSH":2}}`: {"--redact", "owner"},
		`{"owner":"\uHUSH"}`:            {"--redact", "owner"},
		`{"owner":HUSH}`:                {"--redact", "owner"},
		`{"kernel":{"owner":"HUSH"},"options":{"redact":["owner"]}}`:                    {"--requests"},
		`{"stateJson":"{}","options":{"redact":["owner"]}} {"kernel":{"owner":"HUSH"}}`: {"--requests"},
	} {
		got := framectl(t, trace, append([]string{"replay", "-"}, flags...)...)
		if got.expect(t, 1, "line 1: "); strings.Contains(got.stderr, "HUSH") || strings.Contains(got.stderr, "'H'") {
			t.Errorf("%s: %s", trace, got.stderr)
		}
	}
}
