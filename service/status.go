package service

import (
	"errors"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/service/internal/admission"
)

// cause says why a stream was ended. It labels the rejections metric, and in capitals it is the
// reason of the status's ErrorInfo.
type cause = admission.Cause

const causeInternal cause = "internal"

// The causes that only the gateway gives: its frame store or its upstream cannot be reached.
const (
	CauseStore    = "store"
	CauseUpstream = "upstream"
)

// What a client should do about a refusal, as the ErrorInfo's "retry" metadata says it.
const (
	retryNever     = "never"
	retryElsewhere = "elsewhere"
)

// refusals is the one mapping from causes to statuses.
var refusals = map[cause]struct {
	code  codes.Code
	retry string
}{
	admission.RequestSize:       {codes.ResourceExhausted, retryNever},
	admission.Malformed:         {codes.InvalidArgument, retryNever},
	cause(kernel.LimitDepth):    {codes.ResourceExhausted, retryNever},
	cause(kernel.LimitCells):    {codes.ResourceExhausted, retryNever},
	cause(kernel.LimitRendered): {codes.ResourceExhausted, retryNever},
	cause(kernel.LimitEntries):  {codes.ResourceExhausted, retryNever},
	admission.Unauthenticated:   {codes.Unauthenticated, retryNever},
	admission.Streams:           {codes.ResourceExhausted, retryElsewhere},
	admission.CallerStreams:     {codes.ResourceExhausted, retryElsewhere},
	admission.Memory:            {codes.ResourceExhausted, retryElsewhere},
	admission.Connections:       {codes.ResourceExhausted, retryElsewhere},
	admission.Idle:              {codes.Unavailable, retryElsewhere},
	admission.SlowRequest:       {codes.Unavailable, retryElsewhere},
	admission.SlowReader:        {codes.Unavailable, retryElsewhere},
	admission.MaxAge:            {codes.Unavailable, retryElsewhere},
	admission.Draining:          {codes.Unavailable, retryElsewhere},
	causeInternal:               {codes.Internal, retryElsewhere},
}

func causes() (names []string) {
	for why := range refusals {
		names = append(names, string(why))
	}
	return append(names, CauseStore, CauseUpstream)
}

func invalid(place, problem string) error { return &kernel.InputError{Place: place, Problem: problem} }

// refuse counts an error, and returns the status that ends its stream. Caller may be empty.
func (s *frameService) refuse(caller string, err error) *status.Status {
	why, message := causeInternal, "the server could not make a proven frame"
	if limit, ok := errors.AsType[*kernel.LimitError](err); ok {
		why, message = cause(limit.Limit), err.Error()
	} else if _, ok := errors.AsType[*kernel.InputError](err); ok {
		why, message = admission.Malformed, err.Error()
	} else if refused, ok := errors.AsType[*admission.Error](err); ok {
		why, message = refused.Cause, err.Error()
	} else {
		s.log.Error("no frame could be made", "caller", caller, "error", err)
	}
	s.metrics.CountRejection(caller, string(why))
	refusal := status.New(refusals[why].code, message)
	detailed, err := refusal.WithDetails(&errdetails.ErrorInfo{
		Domain:   "kernelframe",
		Reason:   strings.ToUpper(string(why)),
		Metadata: map[string]string{"retry": refusals[why].retry},
	})
	if err != nil {
		return refusal
	}
	return detailed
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
