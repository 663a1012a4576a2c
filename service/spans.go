package service

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// startSpan joins the trace that the request names. A stream outlives many traces, so its own headers
// are only the fallback.
func startSpan(ctx context.Context, tracer trace.Tracer, request *pb.FrameStreamRequest) trace.Span {
	parent := request.GetTraceparent()
	if headers := metadata.ValueFromIncomingContext(ctx, "traceparent"); parent == "" && len(headers) > 0 {
		parent = headers[0]
	}
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent})
	_, span := tracer.Start(ctx, "kernelframe.frame", trace.WithSpanKind(trace.SpanKindServer))
	return span
}

// endSpan records no error's text and no detail, since those can quote the state.
func endSpan(span trace.Span, caller string, frame *kernelframe.Frame, err error) {
	defer span.End()
	if span.SetAttributes(attribute.String("kernelframe.caller", caller)); err != nil {
		span.SetStatus(codes.Error, "no frame was made")
		return
	}
	span.SetAttributes(
		attribute.Bool("kernelframe.delta", frame.IsDelta()),
		attribute.String("kernelframe.reason", frame.Reason.String()),
		attribute.Bool("kernelframe.transient", frame.Transient),
		attribute.Bool("kernelframe.resumed", frame.Resumed),
		attribute.Int("kernelframe.tokens.sent", frame.Tokens.KernelSent),
		attribute.Int("kernelframe.tokens.full", frame.Tokens.KernelFull),
	)
}
