package service

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kernelframe/kernelframe/kernel"
)

// cause says why a stream was ended. It labels the rejections metric, and in capitals it is the
// reason of the status's ErrorInfo.
type cause string

const (
	causeInvalid  cause = "invalid_request"
	causeInternal cause = "internal"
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
	causeInvalid:                {codes.InvalidArgument, retryNever},
	cause(kernel.LimitDepth):    {codes.ResourceExhausted, retryNever},
	cause(kernel.LimitCells):    {codes.ResourceExhausted, retryNever},
	cause(kernel.LimitRendered): {codes.ResourceExhausted, retryNever},
	cause(limitEntries):         {codes.ResourceExhausted, retryNever},
	causeInternal:               {codes.Internal, retryElsewhere},
}

func invalid(place, problem string) error { return &kernel.InputError{Place: place, Problem: problem} }

// within says which field of the request an error is about.
func within(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}

// refuse counts an error, and returns the status that ends its stream.
func (s *frameService) refuse(err error) error {
	why, message := causeInternal, "the server could not make a proven frame"
	if limit, ok := errors.AsType[*kernel.LimitError](err); ok {
		why, message = cause(limit.Limit), err.Error()
	} else if _, ok := errors.AsType[*kernel.InputError](err); ok {
		why, message = causeInvalid, err.Error()
	} else {
		s.log.Error("no frame could be made", "error", err)
	}
	s.metrics.rejections.WithLabelValues(string(why)).Inc()
	refusal := status.New(refusals[why].code, message)
	detailed, err := refusal.WithDetails(&errdetails.ErrorInfo{
		Domain:   "kernelframe",
		Reason:   strings.ToUpper(string(why)),
		Metadata: map[string]string{"retry": refusals[why].retry},
	})
	if err != nil {
		return refusal.Err()
	}
	return detailed.Err()
}
