package main

import (
	"fmt"
	"net"

	"github.com/kernelframe/kernelframe/gateway"
	"github.com/kernelframe/kernelframe/service"
)

// serveGateway starts serving HTTP if the flags ask for it, and returns the address.
func serveGateway(f *flags, server *service.Server, failed chan<- error) (_ string, release func(), err error) {
	if f.HTTPListen == "" {
		return "", func() {}, nil
	}
	address, err := f.address("--http-listen", f.HTTPListen)
	if err != nil {
		return "", nil, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return "", nil, fmt.Errorf("--http-listen: %w", err)
	}
	handler, err := gateway.New(server, gateway.Config{Upstreams: f.Upstream, Store: f.Store, TTL: f.StoreTTL, Shadow: f.Shadow})
	if err != nil {
		return "", nil, err
	}
	go func() { failed <- server.ServeWeb(listener, handler) }()
	return listener.Addr().String(), handler.Close, nil
}
