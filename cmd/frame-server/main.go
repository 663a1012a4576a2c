// Command frame-server serves kernelframe's gRPC API.
package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/kernelframe/kernelframe/service"
)

type flags struct {
	Listen        string `default:"127.0.0.1:50051" help:"Address for gRPC."`
	MetricsListen string `default:"127.0.0.1:9464" help:"Address for /metrics, /healthz and /readyz."`
}

func main() {
	var f flags
	cli := kong.Parse(&f, kong.Name("frame-server"), kong.DefaultEnvars("KERNELFRAME"),
		kong.Description("Serves keyframes and proven deltas of agents' state over gRPC."))
	cli.FatalIfErrorf(run(f))
}

func run(f flags) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	server, err := service.NewServer(service.Config{Log: log})
	if err != nil {
		return err
	}
	defer server.Stop()
	listener, err := net.Listen("tcp", f.Listen)
	if err != nil {
		return err
	}
	adminListener, err := net.Listen("tcp", f.MetricsListen)
	if err != nil {
		return err
	}
	admin := &http.Server{Handler: server.AdminHandler(), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 2)
	go func() { failed <- server.Serve(listener) }()
	go func() { failed <- admin.Serve(adminListener) }()
	log.Info("serving", "grpc", listener.Addr().String(), "metrics", adminListener.Addr().String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}
