//go:build deploy

package deploy_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/internal/testing/replica"
)

func TestFailoverBehindHAProxy(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 3, "--drain-delay=100ms", "--max-connection-age=5s")
	var crowd *crowd
	// Streams stay where they start, so a replica that was slow at that moment has too few until the next crowd.
	eventually(t, "a crowd to spread evenly", func() error {
		crowd = f.startCrowd(f.address, 200)
		f.awaitFrames(crowd)
		for _, r := range f.replicas {
			if streams := f.count(r, "streams_active"); streams < 50 {
				crowd.stop()
				f.awaitNoStreams()
				return fmt.Errorf("a replica has only %d of 200 streams", streams)
			}
		}
		return nil
	})

	random, events := rand.New(rand.NewPCG(5, 0)), map[string]int{}
	var displaced int // the streams of replicas as they were killed or drained
	for i := range size(3, 50) {
		event := []string{"kill", "addition", "rolling restart"}[random.IntN(3)]
		switch {
		case len(f.replicas) < 3:
			event = "addition"
		case len(f.replicas) > 3 || i == 0:
			event = "kill"
		case i == 2:
			event = "rolling restart"
		}
		switch event {
		case "kill":
			victim := slices.MaxFunc(f.replicas, func(a, b *replica.Replica) int { return f.count(a, "streams_active") - f.count(b, "streams_active") })
			displaced += f.retire(victim, crowd, victim.Kill)
		case "addition":
			f.add()
			f.awaitFrames(crowd)
		case "rolling restart":
			for _, old := range slices.Clone(f.replicas) {
				f.add()
				displaced += f.retire(old, crowd, func() { drain(t, old) })
			}
		}
		events[event]++
	}
	crowd.stop()

	frames, deltas, reopened := crowd.total(), crowd.deltas.Load(), crowd.reopened.Load()
	t.Logf("events: %v; replicas started: %d; frames checked: %d; deltas: %d; streams displaced: %d; reopened: %d",
		events, f.started, frames, deltas, displaced, reopened)
	if reopened < 200 || deltas < frames/2 {
		t.Error("the faults did not reach every conversation, or deltas did not resume")
	}
	f.awaitNoStreams()
}

func TestHAProxyPassesRefusalsAndLargeFrames(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 1)
	for want, try := range map[codes.Code]struct {
		frames *client.Client
		state  string
	}{
		codes.InvalidArgument:   {f.visitor, `{"a":1,"a":2}`},
		codes.ResourceExhausted: {f.visitor, `{"a":"` + strings.Repeat("x ", 3<<20) + `"}`},
		codes.Unauthenticated:   {f.connect(f.address, client.WithToken("not-in-the-file")), `{"a":1}`},
	} {
		if _, err := try.frames.Keyframe(t.Context(), try.state); !errors.Is(err, client.ErrRefused) || status.Code(err) != want {
			t.Errorf("want a refusal with %s, got %v", want, err)
		}
	}

	words := strings.Repeat("x ", 3<<19)
	frame, err := f.visitor.Conversation().Frame(t.Context(), `{"a":"`+words+`"}`, []string{})
	must(t, err)
	if !strings.Contains(frame.Text, words) {
		t.Error("a 3 MiB frame did not come through whole")
	}
	f.visitor.Close() // with that stream still open
	f.awaitNoStreams()
}

func TestHAProxyKeepsStreamsOnAgedConnections(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 1, "--max-connection-age=200ms")
	conversation, messages := f.visitor.Conversation(), []string{}
	for seq, end := uint64(1), time.Now().Add(2*time.Second); time.Now().Before(end); seq++ {
		frame, err := conversation.Append(t.Context(), `{"a":1}`, &messages)
		must(t, err)
		if frame.Seq != seq {
			t.Fatalf("the stream was lost after %d frames", seq-1)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// fleet is replicas behind HAProxy, which runs the shipped config and finds them through DNS.
type fleet struct {
	*site
	address  string
	dns      *nameserver
	visitor  *client.Client
	replicas []*replica.Replica
	flags    []string
	started  int
}

func startFleet(t *testing.T, replicas int, flags ...string) *fleet {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	socket, err := listener.File()
	must(t, err)
	f := &fleet{site: newSite(t), address: listener.Addr().String(), dns: startNameserver(t), flags: flags}
	haproxy := command(t, "haproxy", "-db", "-f", "haproxy/haproxy.cfg")
	haproxy.ExtraFiles = []*os.File{socket}
	haproxy.Env = []string{
		"PROXY_LISTEN=fd@3", "PROXY_CERT=" + f.secret("haproxy.pem"), "NAMESERVER=" + f.dns.address,
		"REPLICA_DNS=_grpc._tcp.kernelframe.test", "REPLICA_CA=" + f.secret("ca.crt"),
	}
	background(t, haproxy)
	must(t, errors.Join(socket.Close(), listener.Close()))
	f.visitor = f.connect(f.address)
	for range replicas {
		f.add()
	}
	return f
}

func (f *fleet) add() {
	r := f.start(f.flags...)
	f.replicas, f.started = append(f.replicas, r), f.started+1
	f.dns.replicas.Store(r.GRPC, nil)
	f.expectNewStreams(f.visitor, r)
}

func drain(t *testing.T, r *replica.Replica) {
	must(t, r.Cmd.Process.Signal(syscall.SIGTERM))
	if <-r.Exited; !r.Cmd.ProcessState.Success() {
		t.Errorf("a drained replica ended with %v", r.Cmd.ProcessState)
	}
}

// retire returns the streams that the replica had. DNS lists it until all have moved, as a stale cache would.
func (f *fleet) retire(r *replica.Replica, crowd *crowd, end func()) int {
	streams := f.count(r, "streams_active")
	if trips := f.count(r, "guard_trips_total"); trips > 0 {
		f.t.Errorf("guards tripped %d times", trips)
	}
	end()
	f.awaitFrames(crowd)
	f.dns.replicas.Delete(r.GRPC)
	f.replicas = slices.DeleteFunc(f.replicas, func(other *replica.Replica) bool { return other == r })
	return streams
}

func (f *fleet) awaitNoStreams() {
	f.t.Helper()
	for _, r := range f.replicas {
		eventually(f.t, "the streams of departed clients to end", func() error {
			if streams := f.count(r, "streams_active"); streams > 0 {
				return fmt.Errorf("%s still has %d", r.GRPC, streams)
			}
			return nil
		})
	}
}
