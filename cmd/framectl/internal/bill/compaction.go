package bill

import (
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/replay"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Compacting returns the same wakes from a caller that holds nothing after each compaction. The server
// then answers with the keyframes that compaction really costs.
func (t Terms) Compacting(wakes replay.Source) replay.Source {
	return &compacting{Source: wakes, terms: t}
}

type compacting struct {
	replay.Source
	terms Terms
	wake  int
}

func (c *compacting) NextRequest() (*pb.FrameStreamRequest, error) {
	request, err := c.Source.NextRequest()
	if c.wake++; err == nil && c.terms.Compacts(c.wake) {
		request.Holds = proto.String("")
	}
	return request, err
}
