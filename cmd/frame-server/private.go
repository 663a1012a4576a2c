package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/kernelframe/kernelframe/service"
)

// maxSocketPath is what macOS allows. Linux and Windows allow a little more.
const maxSocketPath = 103

// servePrivate serves the program that started this one, until that closes standard input or dies.
func servePrivate(f *flags, server *service.Server, stop chan os.Signal) error {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop <- syscall.SIGTERM
	}()
	listen := listenOnSocket
	if f.PrivatePipe {
		listen = listenOnPipe
	}
	listener, err := listen()
	if err != nil {
		return err
	}
	if !f.PrivatePipe {
		defer func() { _ = os.RemoveAll(filepath.Dir(listener.Addr().String())) }()
	}
	defer func() { _ = listener.Close() }()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	_, _ = fmt.Println("unix:" + listener.Addr().String()) // if the parent is gone, standard input has ended too
	select {
	case err = <-failed:
	case <-stop:
	}
	return err
}

// listenOnSocket listens in a new directory that only this user can open.
func listenOnSocket() (listener net.Listener, err error) {
	parents := []string{os.TempDir(), "/tmp"}
	if runtime.GOOS == "windows" {
		parents[1] = filepath.Join(os.Getenv("SystemRoot"), "Temp")
	}
	for _, parent := range parents {
		if listener, err = listenUnder(parent); err == nil {
			return listener, nil
		}
	}
	return nil, fmt.Errorf("--private: no socket can be made in %s: %w", strings.Join(parents, " or "), err)
}

func listenUnder(parent string) (listener net.Listener, err error) {
	if parent, err = filepath.Abs(parent); err != nil {
		return nil, err
	}
	dir := filepath.Join(parent, privateName())
	path := filepath.Join(dir, "socket")
	// A gRPC target is a URI on one line, and gRPC's libraries do not agree on how to escape one.
	unsafe := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("%?#,", r) }
	if len(path) > maxSocketPath || strings.ContainsFunc(path, unsafe) {
		return nil, fmt.Errorf("%q is too long for a socket, or has a character that a gRPC target cannot", path)
	}
	if err := makePrivateDir(dir); err != nil {
		return nil, err
	}
	if listener, err = net.Listen("unix", path); err != nil {
		_ = os.Remove(dir)
	}
	return listener, err
}

func privateName() string { return "kernelframe-" + rand.Text()[:12] }
