//go:build !windows

package main

import (
	"errors"
	"net"
	"os"
)

func makePrivateDir(dir string) error { return os.Mkdir(dir, 0o700) }

func listenOnPipe() (_ net.Listener, remove func(), err error) {
	return nil, nil, errors.New("--private-pipe is for Windows; use --private")
}
