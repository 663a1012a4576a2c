package client_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "kernelframe-client"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(binDir)
		os.Exit(code)
	}))
}

var buildServer = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", binDir, "../cmd/frame-server").CombinedOutput()
})

// process is frame-server itself, for what only a process can do: take flags, and be killed.
type process struct {
	addr    string
	command *exec.Cmd
}

func startProcess(t *testing.T, addr string, flags ...string) *process {
	t.Helper()
	if output, err := buildServer(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	p := &process{command: exec.Command(filepath.Join(binDir, "frame-server"), append(flags, "--listen", addr, "--metrics-listen", "127.0.0.1:0")...)}
	logs, err := p.command.StderrPipe()
	must(t, err)
	p.command.Stdout = p.command.Stderr
	must(t, p.command.Start())
	t.Cleanup(p.kill)
	lines := bufio.NewScanner(logs)
	for p.addr == "" {
		if !lines.Scan() {
			t.Fatal("frame-server did not start")
		}
		var line struct{ GRPC string }
		if json.Unmarshal(lines.Bytes(), &line) != nil {
			t.Log(lines.Text())
		}
		p.addr = line.GRPC
	}
	go func() {
		for lines.Scan() { // so that the server never blocks on its log
		}
	}()
	return p
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %q with %q", err, kind, text)
	}
}

// connect allows for a loaded machine, on which the default deadline could pass.
func connect(t testing.TB, addr string, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New(addr, append([]client.Option{client.WithTimeout(2 * time.Minute)}, options...)...)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func serve(t testing.TB, options ...client.Option) (*client.Client, *servertest.Server) {
	t.Helper()
	server := servertest.Start(t, service.Config{})
	return connect(t, server.Addr, options...), server
}

func awaitStreams(t *testing.T, server *servertest.Server, want float64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); server.Metric("kernelframe_streams_active") != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%v streams are open, want %v", server.Metric("kernelframe_streams_active"), want)
		}
	}
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// stateAt has enough that stands still for a delta to be smaller than a keyframe.
func stateAt(turn int) map[string]any {
	return map[string]any{"turn": turn, "rules": strings.Repeat("careful ", 20)}
}

// agent is the loop of a well-behaved caller.
type agent struct {
	*client.Conversation
	t        *testing.T
	messages []message
	turns    int
}

func newAgent(t *testing.T, conversation *client.Conversation) *agent {
	return &agent{Conversation: conversation, t: t, messages: []message{{"system", "Trade."}}}
}

// turn takes one turn, whose frame must be a keyframe for reason or, with none, a delta.
func (a *agent) turn(reason string) *client.Frame {
	a.t.Helper()
	a.turns++
	frame, err := a.Append(a.t.Context(), stateAt(a.turns), &a.messages)
	must(a.t, err)
	if frame.Reason != reason || frame.IsDelta != (reason == "") || !strings.Contains(frame.Text, fmt.Sprintf("turn=%d\n", a.turns)) {
		a.t.Fatalf("turn %d: want the reason %q, got %+v", a.turns, reason, frame)
	}
	must(a.t, a.Check(a.messages))
	a.messages = append(a.messages, message{"assistant", "Holding."})
	return frame
}
