package servertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/internal/testing/replica"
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
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", string(*binary), "github.com/kernelframe/kernelframe/cmd/frame-server")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}

// Process is a running frame-server and a connection to it. Both end with the test.
type Process struct {
	Client
	*os.Process
	HTTPAddr string
	// Log has what the server has logged so far.
	Log     *Log
	replica *replica.Replica
}

// Start runs the binary on free loopback ports, and waits until it serves.
func (b Binary) Start(t testing.TB, flags ...string) *Process {
	t.Helper()
	log := &Log{}
	server, err := replica.Run(replica.Command(context.Background(), string(b), flags...), log)
	must(t, err)
	t.Cleanup(server.Kill)
	return &Process{*Client{Addr: server.GRPC, MetricsAddr: server.Metrics, t: t}.Dial(), server.Cmd.Process, server.HTTP, log, server}
}

// ExitCode waits for the process to end.
func (p *Process) ExitCode() int {
	p.t.Helper()
	select {
	case <-p.replica.Exited:
	case <-time.After(patience):
		p.t.Fatal("frame-server did not exit")
	}
	return p.replica.Cmd.ProcessState.ExitCode()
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
