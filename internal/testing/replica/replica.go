// Package replica runs frame-server as a process on loopback, and reads a server's metrics.
package replica

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
)

// Replica is a running frame-server.
type Replica struct {
	GRPC    string `json:"grpc"`
	Metrics string `json:"metrics"`
	HTTP    string `json:"http"`
	// Exited is closed when the process has ended.
	Exited chan struct{} `json:"-"`
	cmd    *exec.Cmd
	exit   error
}

// Command runs the program on free ports. It is killed when ctx ends.
func Command(ctx context.Context, program string, flags ...string) *exec.Cmd {
	return exec.CommandContext(ctx, program, append([]string{"--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"}, flags...)...)
}

// Start runs a Command with an empty environment, and discards its log.
func Start(ctx context.Context, program string, flags ...string) (*Replica, error) {
	cmd := Command(ctx, program, flags...)
	cmd.Env = []string{} // the caller's KERNELFRAME_* variables are meant for another server
	return Run(cmd, io.Discard)
}

// Run starts a command, copies what it logs to log, and returns once it says that it serves.
func Run(cmd *exec.Cmd, log io.Writer) (*Replica, error) {
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r := &Replica{cmd: cmd, Exited: make(chan struct{})}
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stderr, io.MultiWriter(log, &said))); r.GRPC == "" && lines.Scan(); {
		_ = json.Unmarshal(lines.Bytes(), r) // only the "serving" line has the addresses
	}
	go func() {
		_, _ = io.Copy(log, stderr)
		r.exit = cmd.Wait()
		close(r.Exited)
	}()
	if r.GRPC == "" {
		r.Kill()
		return nil, fmt.Errorf("%s did not start: %s", cmd.Path, said.String())
	}
	return r, nil
}

// Kill ends the server as a crash would.
func (r *Replica) Kill() {
	_ = r.cmd.Process.Kill() // fails only if it has ended already
	<-r.Exited
}

// Drain sends SIGTERM and waits for the server to exit, which it should do with status 0.
func (r *Replica) Drain() error {
	if err := r.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-r.Exited
	return r.exit
}
