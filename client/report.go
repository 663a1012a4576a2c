package client

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/kernelframe/kernelframe/client/internal/history"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

var wireMisses = map[Miss]pb.Miss{
	NoKeyframe: pb.Miss_MISS_NO_KEYFRAME, FrameMissing: pb.Miss_MISS_FRAME_MISSING, ForeignFrame: pb.Miss_MISS_FOREIGN_FRAME,
}

// missToReport returns the miss for the server's metrics, which show an operator who wastes keyframes.
func (c *Conversation) missToReport(miss Miss, transcript func() history.Transcript) pb.Miss {
	switch {
	case miss == "" || c.redraws():
		return pb.Miss_MISS_UNSPECIFIED
	case c.options.GetResume() && transcript().Miss == "": // the server judges the transcript itself
		return pb.Miss_MISS_UNSPECIFIED
	case c.ledger.IsEmpty() && transcript().Miss != NoKeyframe:
		return pb.Miss_MISS_FOREIGN_FRAME
	}
	return wireMisses[miss]
}

// traceparent returns the current OpenTelemetry span in the W3C's form, or "" if there is none.
func traceparent(ctx context.Context) string {
	span := trace.SpanContextFromContext(ctx)
	if !span.IsValid() {
		return ""
	}
	return "00-" + span.TraceID().String() + "-" + span.SpanID().String() + "-" + (span.TraceFlags() & trace.FlagsSampled).String()
}
