//go:build linux

package soak

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/testing/servertest"
	"github.com/kernelframe/kernelframe/traces/compose"
)

var (
	long   = flag.Bool("long", false, "run at full length")
	binary servertest.Binary
)

func TestMain(m *testing.M) { servertest.Main(m, &binary) }

const (
	kib = 1 << 10
	mib = 1 << 20
)

func quickOrLong[T any](quick, full T) T {
	if *long {
		return full
	}
	return quick
}

// peakResident returns the kernel's own high-water mark, which no spike between samples can escape.
func peakResident(t *testing.T, server *servertest.Process) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var peak float64
	if _, scanErr := fmt.Sscan(rest, &peak); scanErr != nil {
		t.Fatalf("no peak memory: %v, %v", err, scanErr)
	}
	return peak * kib
}

// script is a trace with the digest of each wake, taken from frames that were composed and checked.
type script struct {
	wakes   []*pb.FrameStreamRequest
	digests []string
}

func rehearse(t *testing.T, server *servertest.Process, trace string) *script {
	s, stream := &script{wakes: servertest.Example(t, trace)}, server.Open(t)
	var reader compose.Composer
	for _, wake := range s.wakes {
		response := stream.Frame(wake)
		if err := checkFrame(&reader, response, wake); err != nil {
			t.Fatal(err)
		}
		s.digests = append(s.digests, response.GetDigest())
	}
	_ = stream.CloseSend()
	server.Await("kernelframe_streams_active", 0)
	return s
}

func checkFrame(reader *compose.Composer, response *pb.FrameStreamResponse, wake *pb.FrameStreamRequest) error {
	if err := reader.Add(response); err != nil {
		return err
	}
	return compose.SameState(reader.Kernel(), wake)
}

// play sends one wake, going round the trace, and checks the frame's digest.
func (s *script) play(stream *servertest.Stream, wake int) error {
	wake %= len(s.wakes)
	response, err := stream.Try(s.wakes[wake])
	if err == nil && response.GetDigest() != s.digests[wake] {
		return fmt.Errorf("wake %d has the wrong digest", wake)
	}
	return err
}
