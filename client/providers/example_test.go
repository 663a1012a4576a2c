package providers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

const exampleState = `{"turn":%d,"positions":{"BRK.B":{"qty":%d,"mark":483.1},"SPY":{"qty":-2,"mark":612.05}},"orders":"UNKNOWN"}`

// The example is a module of its own, which finds kernelframe as docs/install.md says.
func TestExample(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "agent")
	if output, err := exec.Command("go", "-C", "../../examples/go", "build", "-ldflags=-s -w", "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	run := func(t *testing.T, mock *mockprovider.Session, input string, flags ...string) string {
		command := exec.Command(program, append([]string{"-timeout", "1m"}, flags...)...)
		command.Env, command.Stdin = []string{"ANTHROPIC_BASE_URL=" + mock.URL, "ANTHROPIC_API_KEY=" + dummyKey}, strings.NewReader(input)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	// Each input goes to a new process: tools with approvals, another reply, a paused search, and a summary.
	mock, thread := startMock(t), filepath.Join(t.TempDir(), "thread.json")
	mock.Script(thoughtCalls, thoughtWords, words, mockprovider.Reply{ServerTool: "paused"}, words, words, words)
	for _, input := range []string{"Buy two.\ny\nn\n", "/again\nNews?\n", "/summarise\n\n"} {
		if output := run(t, mock, input, "-thread", thread); !strings.Contains(output, "price-weighted tokens") {
			t.Errorf("no savings in\n%s", output)
		}
	}
	frames, log := serve(t), mock.Log()
	for i, turnAndShares := range [][]any{{1, 0}, {1, 1}, {2, 1}, {3, 1}, {3, 1}, {4, 1}, {5, 1}} {
		want, err := frames.Keyframe(t.Context(), fmt.Sprintf(exampleState, turnAndShares...))
		must(t, err)
		wantSound(t, log[i], want.Digest)
	}

	server, mock := servertest.Start(t, service.Config{}), startMock(t)
	server.Stop()
	if output := run(t, mock, "Hello.\n\n", "-addr", server.Addr, "-timeout", "50ms"); strings.Count(output, "the model was not called") != 2 || len(mock.Log()) > 0 {
		t.Errorf("with the service down, got\n%s", output)
	}
}
