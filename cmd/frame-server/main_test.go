package main

import (
	"bufio"
	"encoding/json"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

var binary servertest.Binary

func TestMain(m *testing.M) { servertest.Main(m, &binary) }

var tiny = servertest.JSON(`{"a":1}`)

func runOnce(flags ...string) (output string, ok bool) {
	printed, err := exec.Command(string(binary), flags...).CombinedOutput()
	return string(printed), err == nil
}

// This asks only for the verdict, and binds nothing.
func TestOtherAddressesNeedTLSAndAuthentication(t *testing.T) {
	for _, c := range []struct {
		flags
		allowed bool
	}{
		{flags{}, false},
		{flags{TLSCert: "c"}, false},
		{flags{TokensFile: "t"}, false},
		{flags{TLSCert: "c", TokensFile: "t"}, true},
		{flags{TLSCert: "c", TLSClientCA: "a"}, true},
		{flags{Insecure: true}, true},
	} {
		for address, loopback := range map[string]bool{
			"127.0.0.1": true, "::1": true, "": false, "0.0.0.0": false, "::": false, "192.0.2.1": false,
		} {
			if allowed := c.mayServe(net.ParseIP(address)); allowed != (loopback || c.allowed) {
				t.Errorf("%q with %+v: %v", address, c.flags, allowed)
			}
		}
	}
}

func TestTheFlagsHaveTheLibrarysDefaults(t *testing.T) {
	var f flags
	if _, err := kong.Must(&f).Parse(nil); err != nil {
		t.Fatal(err)
	}
	f.MaxConnectionAge = 0 // the library leaves ageing off
	if config := f.config(nil); config.Limits != service.DefaultLimits() || config.Timeouts != service.DefaultTimeouts() {
		t.Errorf("got %+v", config)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for flag, want := range map[string]string{
		"--listen=:0":             `"error":"--listen :0 is not loopback`,
		"--max-depth=513":         "--max-depth must be at most 512",
		"--max-streams=0":         "--max-streams must be at least 1",
		"--send-timeout=0":        "--send-timeout must be at least 1ms",
		"--max-memory-bytes=lots": "--max-memory-bytes: expected a size",
		"--tls-key=key.pem":       "TLS needs both",
	} {
		// The metrics address is no address, so that a flag which slipped through still starts no server.
		if output, ok := runOnce("--listen=127.0.0.1:0", "--metrics-listen=none", flag); ok || !strings.Contains(output, want) {
			t.Errorf("%s: %s", flag, output)
		}
	}
	if output, ok := runOnce("--version"); !ok || !strings.HasPrefix(output, "frame-server ") {
		t.Errorf("--version: %s", output)
	}
}

func TestAnEmptyMetricsAddressIsNotEveryAddress(t *testing.T) {
	// With no address for gRPC either, a flag that slipped through would bind nothing.
	if output, ok := runOnce("--listen=none", "--metrics-listen="); ok || !strings.Contains(output, "--metrics-listen needs") {
		t.Error(output)
	}
}

func TestTheServerOutlivesTheReaderOfItsLog(t *testing.T) {
	t.Parallel()
	command := exec.CommandContext(t.Context(), string(binary), "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0")
	log, err := command.StderrPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("frame-server did not start")
	}
	_, _ = bufio.NewReader(log).ReadString('\n')
	_ = log.Close()
	_ = command.Process.Signal(syscall.SIGTERM) // which it logs
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
}

func TestFlagsAndVariablesReachTheServer(t *testing.T) {
	t.Setenv("KERNELFRAME_MAX_MEMORY_BYTES", "128Mi")
	ca := servertest.NewAuthority(t)
	own := ca.Issue(t, "server")
	server := binary.Start(t, "--max-request-bytes=2KiB", "--max-depth=3", "--max-cells=50", "--max-rendered-bytes=1000", "--max-streams=7",
		"--tls-cert", own.CertFile, "--tls-key", own.KeyFile, "--tls-client-ca", ca.CertFile, "--tokens-file", servertest.File(t, "desk t"))
	client := server.Dial(ca.Trust(own), servertest.Bearer("t"))
	for cause, state := range map[string]string{
		"request_size": servertest.Long(2048), "nesting": servertest.Deep(4), "cells": servertest.Wide(51), "rendered_size": servertest.Long(1000),
	} {
		if _, err := client.Open(t).Try(servertest.JSON(state)); servertest.Refusal(err) != "ResourceExhausted "+cause+" never" {
			t.Errorf("%s: %v", cause, err)
		}
	}
	server.Await("kernelframe_streams_limit", 7)
	server.Await("kernelframe_memory_limit_bytes", 128<<20)
	server.Await("go_gc_gomemlimit_bytes", (144+64)<<20)
	if code, _ := server.Get("/debug/pprof/"); code != http.StatusNotFound {
		t.Errorf("pprof gives %d, though it was not asked for", code)
	}
}

func TestTheDrainDelayIsUnreadyButServes(t *testing.T) {
	t.Parallel()
	server := binary.Start(t, "--drain-delay=1h")
	ready := func() bool {
		_, ok := runOnce("--check-ready", "--metrics-listen", server.MetricsAddr)
		return ok
	}
	if !ready() {
		t.Error("a new server is not ready")
	}
	_ = server.Signal(syscall.SIGTERM)
	servertest.Eventually(t, "not ready", func() bool { return !ready() })
	server.Open(t).Frame(tiny)
	_ = server.Signal(syscall.SIGTERM)
	if code := server.ExitCode(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestSIGTERMExitsInTimeDespiteStalledClients(t *testing.T) {
	t.Parallel()
	server := binary.Start(t, "--drain-timeout=2s", "--send-timeout=1h")
	quiet := server.Open(t)
	quiet.Frame(tiny)
	_ = server.Dial(servertest.SmallWindows()).Open(t).Send(servertest.JSON(servertest.Long(1 << 20)))
	server.DialRaw(t).Begin(100, nil)
	silent, err := net.Dial("tcp", server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	server.Await("kernelframe_connections_active", 4)
	server.Await("kernelframe_frame_duration_seconds_count", 2)

	_ = server.Signal(syscall.SIGTERM)
	if _, err := quiet.Recv(); servertest.Refusal(err) != "Unavailable draining elsewhere" {
		t.Errorf("the quiet stream got %v", err)
	}
	if code := server.ExitCode(); code != 0 || !strings.Contains(server.Log.String(), `"msg":"stopped","clean":false`) {
		t.Errorf("exit code %d\n%s", code, server.Log)
	}
	for line := range strings.Lines(server.Log.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestSIGTERMDoesNotWaitForQuietClients(t *testing.T) {
	t.Parallel()
	server := binary.Start(t, "--drain-timeout=1h")
	server.Open(t).Frame(tiny)
	_ = server.Signal(syscall.SIGTERM)
	if code := server.ExitCode(); code != 0 || !strings.Contains(server.Log.String(), `"clean":true`) {
		t.Errorf("exit code %d\n%s", code, server.Log)
	}
}

func TestASmallHeapIsNotCollectedAtEveryFewMegabytes(t *testing.T) {
	server := binary.Start(t, "--pprof")
	for range 3 {
		server.Get("/debug/pprof/heap?gc=1")
		servertest.Eventually(t, "the next collection waits for the least heap", func() bool {
			next := server.Metric("go_memstats_next_gc_bytes")
			return leastHeap*0.9 < next && next < leastHeap*1.5
		})
	}
}
