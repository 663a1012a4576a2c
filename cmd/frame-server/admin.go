package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"
)

const adminTimeout = 10 * time.Second

func newAdminServer(pages http.Handler, withPprof bool, log *slog.Logger) *http.Server {
	mux := http.NewServeMux()
	mux.Handle("/", pages)
	if withPprof {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return &http.Server{
		Handler:        mux,
		ReadTimeout:    adminTimeout,
		WriteTimeout:   3 * adminTimeout, // pprof extends it by a profile's length
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// checkReady is the health check of an image that has no shell and no curl.
func checkReady(metricsListen string) error {
	host, port, err := net.SplitHostPort(metricsListen)
	if err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	client := http.Client{Timeout: adminTimeout, Transport: &http.Transport{}} // with no proxy
	page, err := client.Get("http://" + net.JoinHostPort(host, port) + "/readyz")
	if err != nil {
		return err
	}
	defer func() { _ = page.Body.Close() }()
	if page.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s", page.Status)
	}
	return nil
}
