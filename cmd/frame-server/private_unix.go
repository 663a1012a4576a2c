//go:build !windows

package main

import (
	"errors"
	"net"
	"os"
)

func makePrivateDir(dir string) error { return os.Mkdir(dir, 0o700) }

func listenOnPipe() (net.Listener, error) {
	return nil, errors.New("--private-pipe is for Windows; use --private")
}
