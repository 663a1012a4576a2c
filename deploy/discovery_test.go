//go:build deploy

package deploy_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/internal/testing/replica"
)

// This is the Kubernetes base's way of scaling, with no proxy. The resolver stands for a headless
// Service: like gRPC's DNS resolver, it looks the replicas up only when gRPC asks it to.
func TestAgeingBringsStreamsToAnAddedReplica(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	ageing := []string{"--max-connection-age=500ms", "--max-stream-age=1s"}
	var listed atomic.Pointer[resolver.State]
	list := func(replicas ...*replica.Replica) {
		var state resolver.State
		for _, r := range replicas {
			state.Addresses = append(state.Addresses, resolver.Address{Addr: r.GRPC})
		}
		listed.Store(&state)
	}
	first := site.start(ageing...)
	list(first)
	service := manual.NewBuilderWithScheme("headless")
	service.InitialState(*listed.Load())
	service.ResolveNowCallback = func(resolver.ResolveNowOptions) { go service.UpdateState(*listed.Load()) }
	conversation := site.connect("headless:///kernelframe", client.WithDialOptions(grpc.WithResolvers(service))).Conversation()
	var messages []string
	wake := func() {
		_, err := conversation.Append(t.Context(), `{"a":1}`, &messages)
		must(t, err)
	}
	wake()

	added := site.start(ageing...)
	list(first, added)
	eventually(t, "the open conversation to move", func() error {
		if wake(); site.count(added, "frames_total") == 0 {
			return fmt.Errorf("%s has made no frame", added.GRPC)
		}
		return nil
	})
}
