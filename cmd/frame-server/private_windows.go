package main

import (
	"fmt"
	"net"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// onlyThisUser returns, in SDDL, an access list that has this user alone and inherits nothing.
func onlyThisUser(inheritance string) (string, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("D:P(A;%s;GA;;;%s)", inheritance, user.User.Sid), nil
}

// makePrivateDir sets an access list, since Windows ignores the mode that os.Mkdir takes.
func makePrivateDir(dir string) error {
	access, err := onlyThisUser("OICI") // the socket inherits it
	if err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{}))}
	if attributes.SecurityDescriptor, err = windows.SecurityDescriptorFromString(access); err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}
	return windows.CreateDirectory(name, &attributes)
}

func listenOnPipe() (net.Listener, error) {
	access, err := onlyThisUser("")
	if err != nil {
		return nil, err
	}
	const bufferBytes = 64 << 10
	listener, err := winio.ListenPipe(`\\.\pipe\`+privateName(),
		&winio.PipeConfig{SecurityDescriptor: access, InputBufferSize: bufferBytes, OutputBufferSize: bufferBytes})
	if err != nil {
		return nil, fmt.Errorf("--private-pipe: %w", err)
	}
	return listener, nil
}
