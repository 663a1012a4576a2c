package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

const (
	freePort = "127.0.0.1:0"
	window   = 1 << 20 // the client's
)

// server is a running process, and a connection to it.
type server struct {
	name    string
	process *exec.Cmd
	metrics string
	client  pb.FrameServiceClient
}

type servers []*server

// startServers returns those that did start even with an error, for the caller to stop.
func startServers(frameServer string) (started servers, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{ours, echo, merge, stock} {
		command := exec.Command(self, "reference", name)
		if name == ours {
			command = frameServerCommand(frameServer)
		}
		s, err := start(name, command)
		if err != nil {
			return started, err
		}
		started = append(started, s)
	}
	return started, nil
}

func frameServerCommand(path string) *exec.Cmd {
	return exec.Command(path, "--listen", freePort, "--metrics-listen", freePort)
}

// start returns once the process says that it is serving.
func start(name string, command *exec.Cmd) (*server, error) {
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	s := &server{name: name, process: command}
	if err := s.connect(log); err != nil {
		servers{s}.stop()
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return s, nil
}

func (s *server) connect(log io.Reader) error {
	var serving struct{ GRPC, Metrics string }
	for lines := json.NewDecoder(log); serving.GRPC == ""; {
		if err := lines.Decode(&serving); err != nil {
			return err
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	conn, err := grpc.NewClient(serving.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	s.metrics, s.client = serving.Metrics, pb.NewFrameServiceClient(conn)
	return err
}

func (all servers) stop() {
	for _, s := range all {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
}

// usage is what a process has used since it started, by its own account.
type usage struct{ cpuSeconds, allocations float64 }

func (s *server) usage() (used usage, err error) {
	page, err := http.Get("http://" + s.metrics + "/metrics")
	if err != nil {
		return used, err
	}
	defer func() { _ = page.Body.Close() }()
	wanted := map[string]*float64{"process_cpu_seconds_total": &used.cpuSeconds, "go_memstats_mallocs_total": &used.allocations}
	for lines := bufio.NewScanner(page.Body); lines.Scan(); {
		if name, text, _ := strings.Cut(lines.Text(), " "); wanted[name] != nil {
			if *wanted[name], err = strconv.ParseFloat(text, 64); err != nil {
				return used, err
			}
			delete(wanted, name)
		}
	}
	if len(wanted) > 0 {
		return used, fmt.Errorf("%s does not report its CPU time and allocations", s.name)
	}
	return used, nil
}
