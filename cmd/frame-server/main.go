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
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"google.golang.org/grpc/grpclog"

	"github.com/kernelframe/kernelframe/gateway"
	"github.com/kernelframe/kernelframe/service"
)

func main() {
	var f flags
	cli := kong.Parse(&f, kong.Name("frame-server"), kong.DefaultEnvars("KERNELFRAME"), kong.Vars{"version": "frame-server " + buildVersion()},
		kong.Description("Serves keyframes and proven deltas of agents' state over gRPC."))
	if f.CheckReady {
		cli.FatalIfErrorf(checkReady(f.MetricsListen))
		return
	}
	if f.private() {
		f.LogLevel = slog.LevelError
	}
	queue := newLogQueue(os.Stderr)
	log := slog.New(slog.NewJSONHandler(queue, &slog.HandlerOptions{Level: f.LogLevel}))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, slog.NewLogLogger(log.Handler(), slog.LevelError).Writer()))
	if err := run(&f, log); err != nil {
		log.Error("cannot serve", "error", err)
		defer os.Exit(1)
	}
	queue.close()
}

func run(f *flags, log *slog.Logger) error {
	config, serve, signals := f.config(log), servePublic, make(chan os.Signal, 2)
	signal.Ignore(syscall.SIGPIPE) // or the next line after a log collector exits would end the server
	if f.private() {
		// A terminal signals the whole process group, and the parent may want frames while it winds down.
		signal.Ignore(os.Interrupt, syscall.SIGHUP)
		signal.Notify(signals, syscall.SIGTERM, syscall.SIGQUIT)
		// The socket's permissions keep others out, and there is no other replica to move to.
		serve, config.Security, config.Timeouts.StreamAge, config.Timeouts.ConnectionAge = servePrivate, service.Security{}, 0, 0
	} else {
		signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	}
	tracing, flushSpans, err := startTracing(log)
	if err != nil {
		return err
	}
	defer flushSpans()
	config.Tracing = tracing
	server, err := newServer(config)
	if err != nil {
		return err
	}
	defer server.Stop()
	return serve(f, server, signals)
}

func servePublic(f *flags, server *service.Server, signals chan os.Signal) error {
	log := server.Config().Log
	listener, err := f.listen("--listen", f.Listen)
	if err != nil {
		return err
	}
	adminListener, err := net.Listen("tcp", f.MetricsListen)
	if err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	failed, web := make(chan error, 3), ""
	if f.HTTPListen != "" {
		webListener, err := f.listen("--http-listen", f.HTTPListen)
		if err != nil {
			return err
		}
		handler, err := gateway.New(server, gateway.Config{Upstreams: f.Upstream, Store: f.Store, TTL: f.StoreTTL, Shadow: f.Shadow})
		if err != nil {
			return err
		}
		defer handler.Close()
		web = webListener.Addr().String()
		go func() { failed <- server.ServeWeb(webListener, handler) }()
	}
	go func() { failed <- server.Serve(listener) }()
	go func() { failed <- serveAdmin(adminListener, server.AdminHandler(), f.Pprof, log) }()
	log.Info("serving", "grpc", listener.Addr().String(), "metrics", adminListener.Addr().String(), "http", web, "version", buildVersion(),
		"tls", f.TLSCert != "", "client_certificates", f.TLSClientCA != "", "tokens", f.TokensFile != "")
	select {
	case err := <-failed:
		return err
	case <-signals:
		drain(server, f, signals, log)
		return nil
	}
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
