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
)

// Replica is a running frame-server.
type Replica struct {
	GRPC    string `json:"grpc"`
	Metrics string `json:"metrics"`
	HTTP    string `json:"http"`
	// Exited is closed when the process has ended.
	Exited chan struct{} `json:"-"`
	Cmd    *exec.Cmd     `json:"-"`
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
	r := &Replica{Cmd: cmd, Exited: make(chan struct{})}
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stderr, io.MultiWriter(log, &said))); r.GRPC == "" && lines.Scan(); {
		_ = json.Unmarshal(lines.Bytes(), r) // only the "serving" line has the addresses
	}
	go func() {
		_, _ = io.Copy(log, stderr)
		_ = cmd.Wait() // Cmd.ProcessState has the outcome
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
	_ = r.Cmd.Process.Kill() // fails only if it has ended already
	<-r.Exited
}
