package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

// The test binary stands in for framectl when it is run with this variable set.
const asFramectl = "FRAMECTL_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asFramectl) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

type outcome struct {
	stdout, stderr string
	exit           int
}

func framectlCommand(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], args...)
	command.Env = append(os.Environ(), asFramectl+"=1", "GORACE=atexit_sleep_ms=0")
	return command
}

// framectl runs main in this process, so that the tokenizer is loaded only once.
func framectl(t *testing.T, stdin string, args ...string) (o outcome) {
	t.Helper()
	dir, streams := t.TempDir(), []**os.File{&os.Stdin, &os.Stdout, &os.Stderr}
	for i, stream := range streams {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint(i)))
		if err != nil {
			t.Fatal(err)
		}
		defer func(before *os.File) { *stream, _ = before, file.Close() }(*stream)
		*stream = file
	}
	if _, err := os.Stdin.WriteAt([]byte(stdin), 0); err != nil {
		t.Fatal(err)
	}
	defer func(before []string) { os.Args = before }(os.Args)
	os.Args = append([]string{"framectl"}, args...)
	var running sync.WaitGroup
	running.Go(func() {
		execute(kong.Exit(func(status int) {
			o.exit = status
			runtime.Goexit()
		}))
	})
	running.Wait()
	o.stdout, o.stderr = read(t, filepath.Join(dir, "1")), read(t, filepath.Join(dir, "2"))
	return o
}

func (o outcome) expect(t *testing.T, exit int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if o.exit != exit || !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("want exit %d and %q, got %+v", exit, text, o)
		}
	}
}

func TestVersion(t *testing.T) {
	framectl(t, "", "--version").expect(t, 0, "framectl ")
}

func TestReplayShowsFramesAndASummary(t *testing.T) {
	framectl(t, "", "replay", servertest.ExamplePath("pat"), "--encoding", "fields", "--policy", "conversation-cached").expect(t, 0,
		"turn 1: keyframe (open)", "  budget.wakes_left 11\n", "turn 3: keyframe (structural_change at resting)",
		"keyframes  2 (open 1, structural_change 1)", "tokens     694 sent, against 1926")
}

func TestReplayOnARunningServer(t *testing.T) {
	addr := servertest.Start(t, service.Config{}).Addr
	replay := func(stdin string, args ...string) outcome {
		return framectl(t, stdin, append([]string{"replay", "--addr", addr}, args...)...)
	}
	replay("", servertest.ExamplePath("day"), "--options", `{"refreshAfter":100}`, "--policy", "conversation-cached", "--compact-every", "0").expect(t, 0, "not shown", "(open 1, refresh 1)")

	clean := replay(`{"a":1,"b":[2]}`+"\n"+`{"a":2,"b":[2]}`, "-", "--json")
	if saved := replay("\ufeff{\r\n \"a\": 1,\r\n \"b\": [2]\r\n}\r\n\r\n{\"b\":[2],\"a\":2}\r\n", "-", "--json"); saved != clean || clean.exit != 0 {
		t.Errorf("as saved on Windows: %+v\nclean: %+v", saved, clean)
	}
	replay("{}\n\n{\"a\":1,\"a\":2}", "-").expect(t, 1, "line 3: turn 2: state_json: a: duplicate key")
	replay("{}\n{\"a\":\n}", "-").expect(t, 1, "standard input, line 3: broken JSON")
	replay("\n", "-").expect(t, 1, "standard input is empty")
	replay(`{"a":1}`, "-", "--requests").expect(t, 1, "line 1: not a request")
}

func TestVerify(t *testing.T) {
	path := servertest.ExamplePath("pat.requests")
	frames := framectl(t, "", "replay", path, "--requests", "--json").stdout
	lines := strings.SplitAfter(frames, "\n")
	framectl(t, frames, "verify", "-", "--trace", path, "--requests").expect(t, 0, "all 9 frames compose", "KERNEL (complete", "wakes_left=4\n")

	framectl(t, strings.Replace(frames, "wakes_left 8", "wakes_left 80", 1), "verify", "-").expect(t, 1, "frame 5: the composed kernel does not have")
	framectl(t, strings.Join(lines[1:], ""), "verify", "-").expect(t, 1, "frame 1: guard composed: a delta with no keyframe")
	framectl(t, lines[0]+lines[1]+lines[1], "verify", "-").expect(t, 1, "frame 3: the delta has seq 2")
	framectl(t, lines[0]+lines[3], "verify", "-").expect(t, 1, "frame 2: ")
	framectl(t, lines[0], "verify", "-", "--trace", servertest.ExamplePath("day")).expect(t, 1, "frame 1: data-health.VIX: the composed kernel has nothing")
	framectl(t, lines[0], "verify", "-", "--trace", path, "--requests").expect(t, 1, "the frames end after 1")
}

func TestVerifyTransientFramesAndResumedStreams(t *testing.T) {
	path := servertest.File(t, strings.Join(strings.SplitAfter(read(t, servertest.ExamplePath("ops")), "\n")[:40], ""))
	replay := func(args ...string) string {
		frames := framectl(t, "", append([]string{"replay", path, "--json", "--no-advice"}, args...)...).stdout
		framectl(t, frames, "verify", "-", "--trace", path).expect(t, 0, "all 40 frames compose")
		return frames
	}
	replay()
	replay("--model", "unknown")
	replay("--policy", "stateless-redraw")
	replay("--policy", "checkpointed", "--workers", "3", "--compact-every", "25", "--options", `{"resume":true}`)
	framectl(t, strings.ReplaceAll(replay("--policy", "checkpointed"), `"transient":true`, `"transient":false`), "verify", "-").expect(t, 1, ": frame ")

	lines := strings.SplitAfter(replay("--policy", "conversation-cached", "--workers", "3", "--options", `{"resume":true}`), "\n")
	if !strings.Contains(lines[1], `"seq":"1","kind":"FRAME_KIND_DELTA"`) {
		t.Errorf("the second worker opens with %s", lines[1])
	}
	framectl(t, lines[0]+strings.Replace(lines[1], `"seq":"1"`, `"seq":"3"`, 1), "verify", "-").expect(t, 1, "frame 2: the delta has seq 3")
}

func TestBrokenTextAndDeepNestingArePassedOn(t *testing.T) {
	deep := strings.Repeat(`{"a":`, 511) + "1" + strings.Repeat("}", 511)
	trace := `{"cut":"hi \ud83d","deep":` + deep + ",\"caf\xe9\":\"one\\ntwo \xff\"}\n" + `{"cut":"hi \ud83e","deep":` + deep + "}\n"
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	if err := os.WriteFile(path, []byte(trace), 0o600); err != nil {
		t.Fatal(err)
	}
	framectl(t, trace, "replay", "-", "--html", path+".html").expect(t, 0, `cut="hi \ud83d"`, `"caf\udce9"`, `>"two \udcff"`)
	frames := framectl(t, trace, "replay", "-", "--json").stdout
	framectl(t, frames, "verify", "-", "--trace", path).expect(t, 0, "all 2 frames compose", `cut="hi \ud83e"`)

	state := `{"stateJson":"{\"cut\":\"hi \ud83d\",\"file\":\"caf` + "\xe9" + `\"}"}`
	framectl(t, state, "replay", "-", "--requests").expect(t, 0, `cut="hi \ud83d"`, `file="caf\udce9"`)
}

func TestVerifyEveryKindOfTypedValue(t *testing.T) {
	path := servertest.File(t, `{"kernel":{"wake":{"reason":"none","extra":{"a":{},"b":[],"c":null,"d":[1e-7,true,"none","5","x\ny"]}},"resting":{},
		"budget":{"limitR":"Infinity","rUsd":"NaN","wakesLeft":3},"owner":{"acts":{"items":["a","none"]}},"engineLog":{"fired":{}}}}`)
	for _, flags := range [][]string{{"--requests"}, {"--requests", "--round", "**=2"}} {
		frames := framectl(t, "", append([]string{"replay", path, "--json"}, flags...)...).stdout
		framectl(t, frames, append([]string{"verify", "-", "--trace", path}, flags...)...).expect(t, 0, "all 1 frames compose")
	}
}

func TestVerifyAllowsForSectionsThatReplayDeclared(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	if err := os.WriteFile(path, []byte(`{"a":null} {"b":1}`), 0o600); err != nil {
		t.Fatal(err)
	}
	frames := framectl(t, "", "replay", path, "--json", "--options", `{"sections":["b","a"]}`).stdout
	framectl(t, frames, "verify", "-", "--trace", path).expect(t, 0, "b=1\na=UNKNOWN\n")
}

func TestAnArrayOfMessagesDrawsTheCommandThatSplitsIt(t *testing.T) {
	framectl(t, `[{"stateJson":"{}"}]`, "replay", "--requests", "-").expect(t, 1, "line 1: ", "jq -c")
	framectl(t, `[{"text":""}]`, "verify", "-").expect(t, 1, "line 1: ", "jq -c")
}

func TestJSONGivesTheStreamsFramesUnlessAutoIsNamed(t *testing.T) {
	const trace = "../../examples/traces/day.jsonl"
	plain := framectl(t, "", "replay", trace, "--json", "--no-advice").stdout
	if strings.Contains(plain, `"transient"`) || strings.Contains(plain, "NOT_HELD") {
		t.Error("with no policy, a frame is transient or follows an emptied history")
	}
	auto := framectl(t, "", "replay", trace, "--json", "--no-advice", "--policy", "auto", "--turn-gap", "2h").stdout
	if verified := framectl(t, auto, "verify", "-", "--trace", trace); !strings.Contains(auto, `"transient"`) || verified.exit != 0 {
		t.Errorf("auto's frames are not transient, or do not verify: %s", verified.stderr)
	}
}
