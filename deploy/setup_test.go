//go:build deploy

// These tests run the files in this folder through the real programs. The Makefile here starts them.
package deploy_test

import (
	"context"
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/internal/testing/replica"
)

var long = flag.Bool("long", false, "run at full size")

func size(quick, full int) int {
	if *long {
		return full
	}
	return quick
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// lifetime ends before go test's timeout does, which would leave child processes running.
func lifetime(t *testing.T) context.Context {
	deadline, ok := t.Deadline()
	if !ok {
		return t.Context()
	}
	ctx, cancel := context.WithDeadline(t.Context(), deadline.Add(-10*time.Second))
	t.Cleanup(cancel)
	return ctx
}

func command(t *testing.T, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(lifetime(t), program, args...)
}

// output runs a command that has to succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	text, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, text, &complaints)
	}
	return string(text)
}

// background runs a command until the test ends, and shows the end of its log if the test failed.
func background(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var log strings.Builder
	cmd.Stdout, cmd.Stderr = &log, &log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s said:\n%s", cmd.Path, log.String()[max(0, log.Len()-4000):])
		}
	})
}

func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(lifetime(t), 2*time.Minute)
	defer cancel()
	for err := try(); err != nil; err = try() {
		if t.Failed() {
			t.FailNow()
		}
		select {
		case <-ctx.Done():
			t.Fatalf("gave up waiting for %s: %v", what, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}

// programs is the folder that has frame-server and load.
var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "deploy"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(programs) }()
	if said, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", programs, "../cmd/frame-server", "./load").CombinedOutput(); err != nil {
		panic(string(said))
	}
	m.Run()
}

func built(name string) string { return filepath.Join(programs, name) }

// site is a built server, and the secrets that make-secrets.sh writes for it.
type site struct {
	t               *testing.T
	server, secrets string
}

func newSite(t *testing.T) *site {
	t.Helper()
	return &site{t, built("frame-server"), makeSecrets(t)}
}

func makeSecrets(t *testing.T) string {
	t.Helper()
	secrets := filepath.Join(t.TempDir(), "secrets")
	output(t, command(t, "./make-secrets.sh", secrets))
	return secrets
}

func (s *site) secret(name string) string { return filepath.Join(s.secrets, name) }

// start starts a replica with TLS and tokens.
func (s *site) start(flags ...string) *replica.Replica {
	s.t.Helper()
	r, err := replica.Start(lifetime(s.t), s.server,
		append(flags, "--tls-cert", s.secret("tls.crt"), "--tls-key", s.secret("tls.key"), "--tokens-file", s.secret("tokens"))...)
	must(s.t, err)
	s.t.Cleanup(r.Kill)
	return r
}

// count adds up a replica's series that start so.
func (s *site) count(r *replica.Replica, series string) int {
	s.t.Helper()
	metrics, err := replica.Scrape(r.Metrics)
	must(s.t, err)
	return metrics.Count(series)
}
