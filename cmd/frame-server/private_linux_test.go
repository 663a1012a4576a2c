package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/kernelframe/kernelframe/testing/servertest"
)

type child struct {
	*exec.Cmd
	stdin          io.Closer
	stdout         io.Reader
	stderr         strings.Builder
	target, socket string
}

func startPrivate(t *testing.T, env ...string) *child {
	t.Helper()
	c := &child{Cmd: exec.CommandContext(t.Context(), string(binary), "--private")}
	c.Env, c.Stderr = append(os.Environ(), env...), &c.stderr
	c.Cancel = func() error { return c.Process.Signal(syscall.SIGTERM) }
	c.stdin, _ = c.StdinPipe()
	c.start(t)
	return c
}

func (c *child) start(t *testing.T) {
	t.Helper()
	stdout, _ := c.StdoutPipe()
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Wait() })
	lines := bufio.NewReader(stdout)
	line, err := lines.ReadString('\n')
	if err != nil {
		t.Fatalf("no target: %v, %v\n%s", err, c.Wait(), &c.stderr)
	}
	c.stdout, c.target = lines, strings.TrimSuffix(line, "\n")
	c.socket = strings.TrimPrefix(c.target, "unix:")
}

// endsCleanly reads standard output to its end, which comes when the server has exited.
func (c *child) endsCleanly(t *testing.T) {
	t.Helper()
	rest, _ := io.ReadAll(c.stdout)
	if _, err := os.Stat(filepath.Dir(c.socket)); len(rest) > 0 || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("it also printed %q, and its directory gives %v", rest, err)
	}
}

func TestAPrivateServerIsQuietAndLeavesNothing(t *testing.T) {
	for name, stop := range map[string]func(*child) error{
		"end of input": func(c *child) error { return c.stdin.Close() },
		"SIGTERM":      func(c *child) error { return c.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			c := startPrivate(t)
			stream := servertest.Connect(t, c.target).Open(t)
			_ = errors.Join(c.Process.Signal(syscall.SIGINT), c.Process.Signal(syscall.SIGHUP))
			stream.Frame(tiny)
			_ = stop(c)
			c.endsCleanly(t)
			if err := c.Wait(); err != nil || c.stderr.Len() > 0 {
				t.Errorf("%v\n%s", err, &c.stderr)
			}
		})
	}
}

func TestAPrivateServerEndsWhenItsParentIsKilled(t *testing.T) {
	// The shell alone holds the writing end of the server's input, and then becomes sleep.
	const script = `mkfifo "$1"; "$0" --private <"$1" & exec sleep 600 3>"$1"`
	parent := &child{Cmd: exec.CommandContext(t.Context(), "sh", "-c", script, string(binary), filepath.Join(t.TempDir(), "input"))}
	parent.start(t)
	servertest.Connect(t, parent.target).Open(t).Frame(tiny)
	_ = parent.Process.Kill()
	parent.endsCleanly(t)
}

func TestAPrivateServerOpensNoPortWhateverTheVariablesSay(t *testing.T) {
	for _, metrics := range []string{"", "127.0.0.1:0"} {
		c := startPrivate(t, "KERNELFRAME_LISTEN=127.0.0.1:0", "KERNELFRAME_METRICS_LISTEN="+metrics,
			"KERNELFRAME_TLS_CERT=missing", "KERNELFRAME_TOKENS_FILE=missing")
		servertest.Connect(t, c.target).Open(t).Frame(tiny)
		proc := fmt.Sprintf("/proc/%d/", c.Process.Pid)
		unixSockets, _ := os.ReadFile(proc + "net/unix")
		files, _ := filepath.Glob(proc + "fd/*")
		sockets := 0
		for _, file := range files {
			link, _ := os.Readlink(file)
			if inode, ok := strings.CutPrefix(strings.TrimSuffix(link, "]"), "socket:["); ok {
				sockets++
				if !strings.Contains(string(unixSockets), " "+inode+" "+c.socket) {
					t.Errorf("%s is not its Unix socket", link)
				}
			}
		}
		if sockets != 2 {
			t.Errorf("%d sockets, not the listener and one connection", sockets)
		}
	}
}

func TestAPrivateServerWorksWhateverTMPDIRIs(t *testing.T) {
	for _, name := range []string{strings.Repeat("long", 30), "a%b#c", "a\nb", "missing/parent"} {
		dir := filepath.Join(t.TempDir(), name)
		_ = os.Mkdir(dir, 0o700)
		servertest.Connect(t, startPrivate(t, "TMPDIR="+dir).target).Open(t).Frame(tiny)
	}
}

func TestAnotherUserCannotReachThePrivateSocket(t *testing.T) {
	c := startPrivate(t, "TMPDIR=/tmp")
	dir := filepath.Dir(c.socket)
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatal(info, err)
	}
	if os.Getuid() != 0 {
		t.Skip("only root can become another user")
	}
	dialAsNobody := func() error {
		result := make(chan error)
		go func() {
			runtime.LockOSThread() // never unlocked, so no other goroutine runs as this user
			const nobody = 65534
			if _, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, nobody, nobody, nobody); errno != 0 {
				result <- fmt.Errorf("setresuid: %s", errno.Error())
				return
			}
			conn, err := net.Dial("unix", c.socket)
			if err == nil {
				_ = conn.Close()
			}
			result <- err
		}()
		return <-result
	}
	_ = os.Chmod(c.socket, 0o777) // as under umask 0
	if err := dialAsNobody(); !errors.Is(err, os.ErrPermission) {
		t.Errorf("another user got %v", err)
	}
	_ = os.Chmod(dir, 0o755)
	if err := dialAsNobody(); err != nil {
		t.Errorf("something other than the directory kept the user out: %v", err)
	}
}
