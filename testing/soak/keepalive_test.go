//go:build linux

package soak

import (
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestAQuietClientMayPingEveryTenSeconds(t *testing.T) {
	if !*long {
		t.Skip("gRPC hangs up on the third ping that it objects to, so this takes a minute")
	}
	server := binary.Start(t)
	pings := grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, PermitWithoutStream: true})
	quiet, streamless := server.Dial(pings).Open(t), server.Dial(pings)
	quiet.Frame(servertest.JSON("{}"))
	streamless.Conn.Connect()
	time.Sleep(time.Minute)
	quiet.Frame(servertest.JSON("{}"))
	server.Await("kernelframe_connections_active", 2)
}
