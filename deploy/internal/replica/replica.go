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
	cmd     *exec.Cmd
	exited  chan struct{}
	exit    error
}

// Start runs the program on free ports, and returns once it serves. It is killed when ctx ends.
func Start(ctx context.Context, program string, flags ...string) (*Replica, error) {
	cmd := exec.CommandContext(ctx, program, append([]string{"--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"}, flags...)...)
	cmd.Env = []string{} // the caller's KERNELFRAME_* variables are meant for another server
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r := &Replica{cmd: cmd, exited: make(chan struct{})}
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); r.GRPC == "" && lines.Scan(); {
		_ = json.Unmarshal(lines.Bytes(), r) // only the "serving" line has the addresses
	}
	go func() {
		_, _ = io.Copy(io.Discard, log)
		r.exit = cmd.Wait()
		close(r.exited)
	}()
	if r.GRPC == "" {
		r.Kill()
		return nil, fmt.Errorf("%s did not start: %s", program, said.String())
	}
	return r, nil
}

// Kill ends the server as a crash would.
func (r *Replica) Kill() {
	_ = r.cmd.Process.Kill() // fails only if it has ended already
	<-r.exited
}

// Drain sends SIGTERM and waits for the server to exit, which it should do with status 0.
func (r *Replica) Drain() error {
	if err := r.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-r.exited
	return r.exit
}
