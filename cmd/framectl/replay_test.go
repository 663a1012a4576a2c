package main

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestANamedPolicyIsShownAndPriced(t *testing.T) {
	trace, err := os.ReadFile(servertest.ExamplePath("ops"))
	if err != nil {
		t.Fatal(err)
	}
	got := framectl(t, string(trace), "replay", "-", "--policy", "checkpointed", "--all", "--no-advice")
	got.expect(t, 0, "turn 1: keyframe (open)", ": transient delta, ", ": delta, ", "under the policy checkpointed", "\n  auto  ", "\n  checkpointed  ")
	if long := framectl(t, string(trace), "replay", "-", "--options", `{"policy":"CACHE_POLICY_CHECKPOINTED"}`, "--all", "--no-advice"); long != got {
		t.Error("--policy and --options give different runs")
	}
	framectl(t, `{"a":1} {"a":2} {"a":3}`, "replay", "-", "--workers", "2", "--policy", "conversation-cached").expect(t, 0, "turn 2: keyframe (open)", "turn 3: keyframe")
	framectl(t, "{}", "replay", "-", "--workers", "0").expect(t, 80, "--workers must be from 1")
}

func TestTheBillsFlagsAndThePage(t *testing.T) {
	trace, page := servertest.File(t, strings.Repeat(`{"a":"one two three four"}`+"\n", 3)), filepath.Join(t.TempDir(), "page.html")
	framectl(t, "", "replay", trace, "--html", page, "--compact-every", "2", "--cache-read", "0.5", "--cache-write", "2", "--cache-min", "7",
		"--prompt-tokens", "8", "--turn-tokens", "9").expect(t, 0,
		"turn 2: the state is unchanged", "reads at 0.5 of the input price and writes at 2, from 7 tokens", "adds 9 tokens to a system prompt of 8", "every 2 turns")
	framectl(t, "", "replay", trace, "--model", "ours", "--turn-gap", "5m").expect(t, 0, `"ours" is not known`, "5m0s apart")
	if content, err := os.ReadFile(page); err != nil || !strings.Contains(string(content), "one two three four") {
		t.Errorf("the page lacks the state: %v", err)
	}
	framectl(t, "", "replay", trace, "--html", trace).expect(t, 80, "would overwrite the trace")
	framectl(t, "", "replay", trace, "--cache-read", "NaN").expect(t, 80, "must be from 0")
}

func TestOneArrayOfObjectsIsPointedOut(t *testing.T) {
	if got := framectl(t, `[{"a":1},{"a":2}]`, "replay", "-"); got.exit != 0 || !strings.Contains(got.stderr, "one JSON array of 2 objects") || !strings.Contains(got.stderr, "jq -c") {
		t.Errorf("got %+v", got)
	}
	for _, clear := range []string{`[{"a":1}] [{"a":2}]`, `[{"a":1},2]`} {
		if got := framectl(t, clear, "replay", "-"); got.exit != 0 || got.stderr != "" {
			t.Errorf("%s: got %+v", clear, got)
		}
	}
}

func TestCtrlCEndsAWaitForInput(t *testing.T) {
	command := framectlCommand(t, "replay", "-")
	stdin, _ := command.StdinPipe()
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = stdin.Write([]byte(`{"a":1}` + "\n"))
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil { // the first frame is out
		t.Fatal(err)
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := command.Wait(); command.ProcessState.ExitCode() != 130 {
		t.Errorf("framectl ended with %v", err)
	}
}

func TestTLSAndTokens(t *testing.T) {
	const token = "0123456789abcdef0123456789abcdef"
	authority := servertest.NewAuthority(t)
	server, caller := authority.Issue(t, "server"), authority.Issue(t, "caller")
	addr := servertest.Start(t, service.Config{Security: service.Security{
		CertFile: server.CertFile, KeyFile: server.KeyFile, ClientCAFile: authority.CertFile, TokensFile: servertest.File(t, "desk "+token),
	}}).Addr
	replay := func(args ...string) outcome {
		return framectl(t, "{}", append([]string{"replay", "-", "--addr", addr}, args...)...)
	}
	mutual := []string{"--tls-ca", authority.CertFile, "--tls-cert", caller.CertFile, "--tls-key", caller.KeyFile}

	t.Setenv("KERNELFRAME_TOKEN", "")
	replay(mutual...).expect(t, 1, "Unauthenticated")
	replay(append(mutual, "--token-file", servertest.File(t, "\ufeff"+token+"\r\n"))...).expect(t, 0, "keyframe (open)")
	replay(append(mutual, "--token-file", servertest.File(t, "desk "+token))...).expect(t, 1, "must hold one token")
	t.Setenv("KERNELFRAME_TOKEN", token)
	replay(mutual...).expect(t, 0, "keyframe (open)")
	replay("--tls").expect(t, 1, "certificate")
	replay("--tls-ca", caller.KeyFile).expect(t, 1, "has no PEM certificate")
	framectl(t, "{}", "replay", "-", "--tls").expect(t, 1, "need --addr")
	framectl(t, "{}", "replay", "-").expect(t, 0, "keyframe (open)")
}
