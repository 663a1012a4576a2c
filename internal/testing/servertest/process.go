package servertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Binary is frame-server, built for the tests of one package.
type Binary string

// Main builds frame-server into binary, runs a package's tests, and removes it. Call it from TestMain.
func Main(m *testing.M, binary *Binary) {
	dir, err := os.MkdirTemp("", "frame-server")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	*binary = Binary(filepath.Join(dir, "frame-server"))
	build := exec.Command("go", "build", "-buildvcs=false", "-o", string(*binary), "github.com/kernelframe/kernelframe/cmd/frame-server")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}

// Process is a running frame-server and a connection to it. Both end with the test.
type Process struct {
	Client
	*os.Process
	MetricsAddr string
	// Log has what the server has logged so far.
	Log    *Log
	exited chan struct{}
	code   int
}

// Start runs the binary on free loopback ports, and waits until it serves.
func (b Binary) Start(t testing.TB, flags ...string) *Process {
	t.Helper()
	command := exec.Command(string(b), append([]string{"--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"}, flags...)...)
	stderr, err := command.StderrPipe()
	must(t, err)
	must(t, command.Start())
	p := &Process{Process: command.Process, Log: &Log{}, exited: make(chan struct{})}
	t.Cleanup(func() {
		_ = p.Kill()
		<-p.exited
	})
	lines := bufio.NewReader(io.TeeReader(stderr, p.Log))
	first, _ := lines.ReadBytes('\n')
	go func() {
		_, _ = io.Copy(io.Discard, lines)
		_ = command.Wait()
		p.code = command.ProcessState.ExitCode()
		close(p.exited)
	}()
	var serving struct{ Msg, GRPC, Metrics string }
	if json.Unmarshal(first, &serving) != nil || serving.Msg != "serving" {
		t.Fatalf("frame-server did not start: %s", first)
	}
	p.MetricsAddr = serving.Metrics
	p.Client = *Client{Addr: serving.GRPC, t: t, get: p.get}.Dial()
	return p
}

func (p *Process) get(path string) (status int, body string) {
	page, err := http.Get("http://" + p.MetricsAddr + path)
	must(p.t, err)
	defer func() { _ = page.Body.Close() }()
	content, err := io.ReadAll(page.Body)
	must(p.t, err)
	return page.StatusCode, string(content)
}

// ExitCode waits for the process to end.
func (p *Process) ExitCode() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("frame-server did not exit")
	}
	return p.code
}

// Log collects a server's log, and can be read while it is written.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Stall stops taking lines, as a log collector that is behind does, until resume is called.
func (l *Log) Stall() (resume func()) {
	l.mu.Lock()
	return l.mu.Unlock
}
