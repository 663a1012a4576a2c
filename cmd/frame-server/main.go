// Command frame-server serves kernelframe's gRPC API, and its gateway.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/net/netutil"
	"google.golang.org/grpc/grpclog"

	"github.com/kernelframe/kernelframe/service"
)

// maxAdminConnections bounds the memory of the metrics address, which asks for no credentials.
const maxAdminConnections = 256

func main() {
	var f flags
	cli := kong.Parse(&f, kong.Name("frame-server"), kong.DefaultEnvars("KERNELFRAME"), defaults(),
		kong.Description("Serves keyframes and proven deltas of agents' state over gRPC."))
	if f.CheckReady {
		cli.FatalIfErrorf(checkReady(f.MetricsListen))
		return
	}
	serve := run
	if f.private() {
		serve, f.LogLevel = runPrivate, slog.LevelError
	}
	queue := newLogQueue(os.Stderr)
	log := slog.New(slog.NewJSONHandler(queue, &slog.HandlerOptions{Level: f.LogLevel}))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, slog.NewLogLogger(log.Handler(), slog.LevelError).Writer()))
	if err := serve(&f, log); err != nil {
		log.Error("cannot serve", "error", err)
		defer os.Exit(1)
	}
	queue.close()
}

func run(f *flags, log *slog.Logger) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE) // or the next line after a log collector exits would end the server
	address, err := f.address("--listen", f.Listen)
	if err != nil {
		return err
	}
	config := f.config(log)
	server, release, err := newServer(config)
	if err != nil {
		return err
	}
	defer release()
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	adminListener, err := net.Listen("tcp", f.MetricsListen)
	if err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	admin := newAdminServer(server.AdminHandler(), f.Pprof, log)
	failed := make(chan error, 3)
	web, closeGateway, err := serveGateway(f, server, failed)
	if err != nil {
		return err
	}
	defer closeGateway()
	go func() { failed <- server.Serve(listener) }()
	go func() { failed <- admin.Serve(netutil.LimitListener(adminListener, maxAdminConnections)) }()
	log.Info("serving", "grpc", listener.Addr().String(), "metrics", adminListener.Addr().String(), "http", web, "version", config.Version,
		"tls", f.TLSCert != "", "client_certificates", f.TLSClientCA != "", "tokens", f.TokensFile != "")
	select {
	case err := <-failed:
		return err
	case <-signals:
		drain(server, f, signals, log)
		return nil
	}
}

// newServer also sets up the process's memory limit and tracing. Release stops the server, and sends its last spans.
func newServer(config service.Config) (server *service.Server, release func(), err error) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(config.Limits.ProcessBytes())
	}
	// Collecting garbage while the vocabulary loads would only delay the first frame.
	defer paceCollections()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var flushSpans func()
	if config.Tracing, flushSpans, err = startTracing(config.Log); err != nil {
		return nil, nil, err
	}
	if server, err = service.NewServer(config); err != nil {
		flushSpans()
		return nil, nil, err
	}
	return server, func() {
		server.Stop()
		flushSpans()
	}, nil
}

// drain stops the server in good order. Another signal cuts it short.
func drain(server *service.Server, f *flags, signals <-chan os.Signal, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), f.DrainDelay+f.DrainTimeout)
	defer cancel()
	go func() {
		<-signals
		cancel()
	}()
	server.Unready()
	log.Info("draining", "delay", f.DrainDelay.String(), "timeout", f.DrainTimeout.String())
	select {
	case <-time.After(f.DrainDelay):
	case <-ctx.Done():
	}
	log.Info("stopped", "clean", server.Drain(ctx))
}
