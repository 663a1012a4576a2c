package providers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/internal/testing/mockprovider"
	"github.com/kernelframe/kernelframe/internal/testing/servertest"
	"github.com/kernelframe/kernelframe/service"
)

// exampleCall is one call of the model by examples/go: the state that it must see, how, and its reply.
type exampleCall struct {
	turn, shares int
	delta        bool
	reply        mockprovider.Reply
}

// exampleRow is the grid's row for examples/go, which has a loop of its own. Each input goes to a new process.
var exampleRow = map[string]struct {
	inputs []string
	calls  []exampleCall
}{
	"chat turns":     {[]string{"Hello.\n\nAnd now?\n"}, []exampleCall{{1, 0, false, words}, {2, 0, true, words}, {3, 0, true, words}}},
	"parallel tools": {[]string{"Buy two.\ny\ny\n"}, []exampleCall{{1, 0, false, twoCalls}, {1, 2, true, words}}},
	serverTools: {[]string{"News?\n", "Buy on it.\ny\n\n"},
		[]exampleCall{{1, 0, false, search}, {2, 0, true, openSearch}, {2, 1, true, pausedSearch}, {2, 1, true, words}, {3, 1, true, words}}},
	"approvals":  {[]string{"Buy two.\nn\ny\n"}, []exampleCall{{1, 0, false, twoCalls}, {1, 1, true, words}}},
	thinking:     {[]string{"Think.\ny\nn\n\n"}, []exampleCall{{1, 0, false, thoughtCalls}, {1, 1, true, thoughtWords}, {2, 1, true, words}}},
	"regenerate": {[]string{"Hello.\n/again\n\n"}, []exampleCall{{1, 0, false, words}, {2, 0, true, words}, {3, 0, true, words}}},
	"summaries": {[]string{"Hello.\n/summarise\n\n\n"},
		[]exampleCall{{1, 0, false, words}, {2, 0, true, words}, {3, 0, false, words}, {4, 0, true, words}}},
	newProcess: {[]string{"Buy two.\ny\nn\n", "\n", "/again\n"},
		[]exampleCall{{1, 0, false, twoCalls}, {1, 1, true, words}, {2, 1, true, words}, {3, 1, true, words}}},
}

const exampleState = `{"turn":%d,"positions":{"BRK.B":{"qty":%d,"mark":483.1},"SPY":{"qty":-2,"mark":612.05}},"orders":"UNKNOWN"}`

// The example is a module of its own, which finds kernelframe as docs/install.md says.
func TestGridExample(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "agent")
	if output, err := exec.Command("go", "-C", "../../examples/go", "build", "-ldflags=-w", "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	server, mocks := servertest.Start(t, service.Config{}), mockprovider.Start()
	defer mocks.Close()
	run := func(t *testing.T, mock *mockprovider.Session, input string, flags ...string) string {
		command := exec.Command(program, append([]string{"-timeout", "1m"}, flags...)...)
		command.Env, command.Stdin = []string{"ANTHROPIC_BASE_URL=" + mock.URL, "ANTHROPIC_API_KEY=" + dummyKey}, strings.NewReader(input)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	frames := dial(t, server.Addr)
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) {
			cell, mock := exampleRow[scenario.name], newSession(mocks)
			mock.Script(each(cell.calls, func(c exampleCall) mockprovider.Reply { return c.reply })...)
			flags := []string{"-thread", filepath.Join(t.TempDir(), "thread.json")}
			if scenario.name != newProcess { // which has a new server in each process too
				flags = append(flags, "-addr", server.Addr)
			}
			for _, input := range cell.inputs {
				run(t, mock, input, flags...)
			}
			log := mock.Log()
			if len(log) == 0 || len(log) != len(cell.calls) {
				t.Fatalf("the model was called %d times, want %d", len(log), len(cell.calls))
			}
			for i, want := range cell.calls {
				seen := wantSound(t, log[i], digestOf(t, frames, fmt.Sprintf(exampleState, want.turn, want.shares))).Frames
				if strings.HasPrefix(seen[len(seen)-1], "KERNEL DELTA") != want.delta {
					t.Errorf("call %d ends in the frame %q", i, seen[len(seen)-1])
				}
			}
		})
	}

	server.Stop()
	mock := newSession(mocks)
	if output := run(t, mock, "Hello.\n\n", "-addr", server.Addr, "-timeout", "50ms"); strings.Count(output, "the model was not called") != 2 || len(mock.Log()) > 0 {
		t.Errorf("with the service down, got\n%s", output)
	}
}
