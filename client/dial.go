package client

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"github.com/kernelframe/kernelframe/internal/bearer"
)

func dial(addr string, config *config) (*grpc.ClientConn, error) {
	if addr == "" {
		return nil, errors.New("kernelframe: the address is empty: give host:port, or call New in package client/local, which needs no server")
	}
	addrs := strings.Split(addr, ",")
	var replicas resolver.State
	for i := range addrs {
		addrs[i] = strings.TrimSpace(addrs[i])
		if addrs[i] == "" || strings.HasPrefix(addrs[i], "http://") || strings.HasPrefix(addrs[i], "https://") {
			return nil, fmt.Errorf("kernelframe: the address %q is not host:port, or a list of those", addr)
		}
		replicas.Addresses = append(replicas.Addresses, resolver.Address{Addr: addrs[i], ServerName: addrs[i]})
	}
	transport := insecure.NewCredentials()
	if config.tls != nil {
		transport = credentials.NewTLS(config.tls)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"round_robin":{}}]}`),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)), // the server's limits bound a frame
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		// gRPC's own backoff grows to two minutes, for which a restarted server would go unused.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
	}
	if config.token != nil {
		if config.tls == nil && !config.plaintextToken && slices.ContainsFunc(addrs, bearer.LeavesMachine) {
			return nil, errors.New("kernelframe: a token would leave this machine unencrypted: add WithTLS, or WithPlaintextToken")
		}
		options = append(options, grpc.WithPerRPCCredentials(bearer.Token(*config.token)))
	}
	target := addrs[0]
	if len(addrs) > 1 {
		fixed := manual.NewBuilderWithScheme("replicas")
		fixed.InitialState(replicas)
		target, options = "replicas:///"+target, append(options, grpc.WithResolvers(fixed))
	}
	conn, err := grpc.NewClient(target, append(options, config.dialOptions...)...)
	if err != nil {
		return nil, fmt.Errorf("kernelframe: %w", err)
	}
	return conn, nil
}
