//go:build linux

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const key = "sk-only-for-this-benchmark"

// proxy is a running process, which ends with this one.
type proxy struct {
	name, url                     string
	pid                           int
	keepsFrames, omitsTag, isSlow bool
}

// cpu reads the process's own clock, which counts user and system time in all its threads.
func (p *proxy) cpu() time.Duration {
	var now unix.Timespec
	must(0, unix.ClockGettime(int32(^p.pid<<3|2), &now))
	return time.Duration(now.Nano())
}

// start runs a command, whose last argument ends where a free port is to follow.
func start(name string, command ...string) *proxy {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	must(0, free.Close())
	command[len(command)-1] += strings.TrimPrefix(address, "127.0.0.1:")
	process := exec.Command(command[0], command[1:]...)
	process.Env = os.Environ()
	for _, table := range []string{"MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"} {
		process.Env = append(process.Env, "LITELLM_LOCAL_"+table+"=True") // or it would fetch them
	}
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(0, process.Start())
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			must(0, conn.Close())
			return &proxy{name: name, url: "http://" + address, pid: process.Process.Pid}
		}
	}
	panic(name + " did not start")
}

func startAll(server string, flags []string, liteLLM, upstream, folder string) []*proxy {
	bare := start("A bare `httputil.ReverseProxy`", must(os.Executable()), "bare", upstream, "127.0.0.1:")
	command := append([]string{server, "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0", "--upstream=up=" + upstream, "--store=" + folder}, flags...)
	ours := start("The gateway", append(command, "--http-listen=127.0.0.1:")...)
	ours.url += "/proxy/up"
	passing := *ours
	ours.keepsFrames, passing.omitsTag, passing.name = true, true, "The gateway, with no state"
	if liteLLM == "" {
		return []*proxy{bare, ours, &passing}
	}
	config := filepath.Join(folder, "litellm.yaml")
	must(0, os.WriteFile(config, fmt.Appendf(nil, `{model_list: [{model_name: gpt-5.6, litellm_params: {model: openai/gpt-5.6, api_base: %q, api_key: %q}}],
  general_settings: {master_key: %[2]q}}`, upstream+"/v1", key), 0o600))
	theirs := start("LiteLLM's proxy", liteLLM, "--config", config, "--host=127.0.0.1", "--port=")
	theirs.isSlow = true
	return []*proxy{bare, ours, &passing, theirs}
}
