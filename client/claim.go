package client

import (
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/client/internal/history"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// maxRequestBytes is the server's default limit. One that is set lower shows as a refusal.
const maxRequestBytes = 4 << 20

// claim is what one call tells the server about the frames that the model holds.
type claim struct {
	digest     string // of the newest kept frame, if the messages match the ledger
	resume     bool
	transcript func() history.Transcript
	tooLarge   bool // the server refused the request with the transcript in it
}

// addTo is called for each attempt, since a new stream knows nothing of the digest.
func (c *claim) addTo(request *pb.FrameStreamRequest, newStream bool) {
	if !c.resume || c.digest != "" && !newStream {
		request.Holds = &c.digest
		return
	}
	// A server too old to know of transcripts would take an unset holds as a promise that all is held.
	request.Holds, request.Transcript = new(""), &pb.Transcript{}
	if !c.tooLarge {
		request.Transcript.Frames = c.transcript().Blocks()
	}
	if proto.Size(request) > maxRequestBytes {
		request.Transcript.Frames = nil
	}
}

func hasTranscript(request *pb.FrameStreamRequest) bool {
	return len(request.GetTranscript().GetFrames()) > 0
}

// resumed reports whether the server took the request's transcript. It may still have chosen a keyframe.
func resumed(request *pb.FrameStreamRequest, response *pb.FrameStreamResponse) bool {
	reason := response.GetReason()
	return hasTranscript(request) && reason != pb.KeyframeReason_KEYFRAME_REASON_OPEN && reason != pb.KeyframeReason_KEYFRAME_REASON_NOT_HELD
}
