package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"golang.org/x/net/netutil"
)

const adminTimeout = 10 * time.Second

// serveAdmin asks for no credentials, so it bounds its connections and their time.
func serveAdmin(listener net.Listener, pages http.Handler, withPprof bool, log *slog.Logger) error {
	mux := http.NewServeMux()
	mux.Handle("/", pages)
	if withPprof {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	server := &http.Server{
		Handler:        mux,
		ReadTimeout:    adminTimeout,
		WriteTimeout:   3 * adminTimeout, // pprof extends it by a profile's length
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return server.Serve(netutil.LimitListener(listener, 256))
}

// checkReady is the health check of an image that has no shell and no curl.
func checkReady(metricsListen string) error {
	if _, _, err := net.SplitHostPort(metricsListen); err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	client := http.Client{Timeout: adminTimeout, Transport: &http.Transport{}} // with no proxy
	page, err := client.Get("http://" + metricsListen + "/readyz")             // Go dials this machine for an unspecified host
	if err != nil {
		return err
	}
	defer func() { _ = page.Body.Close() }()
	if page.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s", page.Status)
	}
	return nil
}
