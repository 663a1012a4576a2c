package service

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/service/internal/admission"
)

// A cause says why a stream was ended. It labels the rejections metric, and in capitals it is the reason of the
// status's ErrorInfo. Only the gateway gives these two: its frame store or its upstream cannot be reached.
const (
	CauseStore    = "store"
	CauseUpstream = "upstream"
	causeInternal = "internal"
)

// verdict is how some causes are answered. Retry is what a client should do, as the ErrorInfo's metadata says it.
type verdict struct {
	code   codes.Code
	http   int
	retry  string
	causes []string
}

// verdicts is the one mapping from causes to statuses.
var verdicts = []verdict{
	{codes.Unavailable, http.StatusServiceUnavailable, "elsewhere", []string{
		admission.Idle, admission.SlowRequest, admission.SlowReader, admission.MaxAge, admission.Draining, CauseStore, CauseUpstream,
	}},
	{codes.ResourceExhausted, http.StatusRequestEntityTooLarge, "never", []string{
		admission.RequestSize, string(kernel.LimitDepth), string(kernel.LimitCells), string(kernel.LimitRendered), string(kernel.LimitEntries),
	}},
	{codes.ResourceExhausted, http.StatusTooManyRequests, "elsewhere", []string{admission.Streams, admission.CallerStreams, admission.Memory, admission.Connections}},
	{codes.InvalidArgument, http.StatusBadRequest, "never", []string{admission.Malformed}},
	{codes.Unauthenticated, http.StatusUnauthorized, "never", []string{admission.Unauthenticated}},
	{codes.Internal, http.StatusInternalServerError, "elsewhere", []string{causeInternal}},
}

// verdictOn gives the first verdict if there is no cause, as when a caller has left.
func verdictOn(cause string) verdict {
	return verdicts[max(0, slices.IndexFunc(verdicts, func(v verdict) bool { return slices.Contains(v.causes, cause) }))]
}

func causes() (all []string) {
	for _, v := range verdicts {
		all = append(all, v.causes...)
	}
	return all
}

func invalid(place, problem string) error { return &kernel.InputError{Place: place, Problem: problem} }

// refuse counts an error, and returns the status that ends its stream. Caller may be empty.
func (s *frameService) refuse(caller string, err error) *status.Status {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.FromContextError(err) // the caller has left, which is no refusal
	}
	why, message := admission.Malformed, err.Error()
	if limit, ok := errors.AsType[*kernel.LimitError](err); ok {
		why = string(limit.Limit)
	} else if refused, ok := errors.AsType[*admission.Error](err); ok {
		why = refused.Cause
	} else if own, ok := errors.AsType[*HTTPError](err); ok {
		why = own.Cause
	} else if errors.As(err, new(*http.MaxBytesError)) {
		why, message = admission.RequestSize, "the request is over the request_size limit; see --max-request-bytes"
	} else if !errors.As(err, new(*kernel.InputError)) && !errors.As(err, new(*prompt.Refusal)) {
		why, message = causeInternal, "the server could not make a proven frame"
		s.log.Error("no frame could be made", "caller", caller, "error", err)
	}
	s.metrics.CountRejection(caller, why)
	v := verdictOn(why)
	// This fails only for the code OK.
	refusal, _ := status.New(v.code, message).WithDetails(&errdetails.ErrorInfo{
		Domain: "kernelframe", Reason: strings.ToUpper(why), Metadata: map[string]string{"retry": v.retry},
	})
	return refusal
}

// causeIn returns the cause of a status that refuse made, or "".
func causeIn(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return strings.ToLower(info.GetReason())
		}
	}
	return ""
}
