package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/kernelframe/kernelframe/service"
)

// maxSocketPath is what macOS allows. Linux and Windows allow a little more.
const maxSocketPath = 103

// runPrivate serves the program that started this one, until that closes standard input or dies.
func runPrivate(f *flags, log *slog.Logger) error {
	// A terminal signals the whole process group, and the parent may want frames while it winds down.
	signal.Ignore(os.Interrupt, syscall.SIGHUP, syscall.SIGPIPE)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGQUIT)
	orphaned := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(orphaned)
	}()

	config := f.config(log)
	// The socket's permissions keep others out, and there is no other replica to move to.
	config.Security, config.Timeouts.StreamAge, config.Timeouts.ConnectionAge = service.Security{}, 0, 0
	server, release, err := newServer(config)
	if err != nil {
		return err
	}
	defer release()
	listen := listenOnSocket
	if f.PrivatePipe {
		listen = listenOnPipe
	}
	listener, remove, err := listen()
	if err != nil {
		return err
	}
	defer remove()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	_, _ = fmt.Println("unix:" + listener.Addr().String()) // if the parent is gone, standard input has ended too
	select {
	case err = <-failed:
	case <-orphaned:
	case <-stop:
	}
	return err
}

// listenOnSocket listens in a new directory that only this user can open.
func listenOnSocket() (_ net.Listener, remove func(), err error) {
	parents := []string{os.TempDir(), "/tmp"}
	if runtime.GOOS == "windows" {
		parents[1] = filepath.Join(os.Getenv("SystemRoot"), "Temp")
	}
	for _, parent := range parents {
		var listener net.Listener
		if listener, remove, err = listenUnder(parent); err == nil {
			return listener, remove, nil
		}
	}
	return nil, nil, fmt.Errorf("--private: no socket can be made in %s: %w", strings.Join(parents, " or "), err)
}

func listenUnder(parent string) (_ net.Listener, remove func(), err error) {
	if parent, err = filepath.Abs(parent); err != nil {
		return nil, nil, err
	}
	dir := filepath.Join(parent, privateName())
	path := filepath.Join(dir, "socket")
	// A gRPC target is a URI on one line, and gRPC's libraries do not agree on how to escape one.
	unsafe := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("%?#,", r) }
	if len(path) > maxSocketPath || strings.ContainsFunc(path, unsafe) {
		return nil, nil, fmt.Errorf("%q is too long for a socket, or has a character that a gRPC target cannot", path)
	}
	if err := makePrivateDir(dir); err != nil {
		return nil, nil, err
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		_ = os.Remove(dir)
		return nil, nil, err
	}
	return listener, func() {
		_ = listener.Close()
		_ = os.RemoveAll(dir)
	}, nil
}

func privateName() string { return "kernelframe-" + rand.Text()[:12] }
