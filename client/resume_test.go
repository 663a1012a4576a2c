package client_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

type tappedStream struct {
	grpc.ClientStream
	see func(*pb.FrameStreamRequest)
}

func (s tappedStream) SendMsg(request any) error {
	s.see(request.(*pb.FrameStreamRequest))
	return s.ClientStream.SendMsg(request)
}

// countTranscripts adds to sizes the number of frames in each request's transcript.
func countTranscripts(sizes *[]int) client.Option {
	see := func(request *pb.FrameStreamRequest) {
		*sizes = append(*sizes, len(request.GetTranscript().GetFrames()))
	}
	return client.WithDialOptions(grpc.WithChainStreamInterceptor(
		func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, options...)
			return tappedStream{stream, see}, err
		}))
}

func TestTheTranscriptIsSentOnlyWhenTheRecordWillNotDo(t *testing.T) {
	var sizes []int
	frames, _ := serve(t, countTranscripts(&sizes))
	a := newAgent(t, frames.Conversation(client.Resume()))
	a.turn("open")
	a.turn("")
	a.Close()
	a.turn("") // a new stream
	a.turn("")
	a.Conversation = frames.Conversation(client.Resume())
	a.turn("") // no record
	a.turn("")
	a.messages = a.messages[:5]
	a.turn("") // a fork
	a.turn("")
	a.messages = append(a.messages, message{"tool", "KERNEL UPDATE\nturn=0"})
	if frame := a.turn("not_held"); frame.Miss != client.ForeignFrame {
		t.Errorf("got the miss %q", frame.Miss)
	}
	if want := []int{0, 0, 2, 0, 4, 0, 2, 0, 0}; !slices.Equal(sizes, want) {
		t.Errorf("the transcripts had %v frames, want %v", sizes, want)
	}
}

func TestATranscriptNeverMakesARequestTooLarge(t *testing.T) {
	for limit, c := range map[string]struct {
		stateBytes int
		want       []int
	}{
		"4MiB":  {2200 << 10, []int{0, 0}},
		"64KiB": {40 << 10, []int{0, 1, 0}}, // the client learns of a lower limit from the refusal
	} {
		var sizes []int
		frames := connect(t, startProcess(t, "127.0.0.1:0", "--max-request-bytes", limit).addr, countTranscripts(&sizes))
		var messages []string
		for turn := range 2 {
			state := map[string]any{"turn": turn, "text": strings.Repeat("a b ", c.stateBytes/4)}
			frame, err := frames.Conversation(client.Resume()).Append(t.Context(), state, &messages)
			must(t, err)
			if frame.Reason != "open" {
				t.Errorf("%s: got the reason %q", limit, frame.Reason)
			}
		}
		if !slices.Equal(sizes, c.want) {
			t.Errorf("%s: the transcripts had %v frames, want %v", limit, sizes, c.want)
		}
	}
}

func TestBrokenTextInAFrameGivesAKeyframe(t *testing.T) {
	frames, _ := serve(t)
	var messages []string
	for turn := range 2 {
		frame, err := frames.Conversation(client.Resume()).Append(t.Context(), stateAt(turn), &messages)
		if err != nil || frame.IsDelta {
			t.Fatalf("got %+v, %v", frame, err)
		}
		messages[0] = strings.Replace(messages[0], "careful", "car\xffeful", 1)
	}
}
