package kernel

import (
	"fmt"
	"strings"
)

// InputError says what is wrong with a state, and where. It may quote keys, so it is for the caller
// and never for a log.
type InputError struct {
	Place   string
	Problem string
}

func (e *InputError) Error() string {
	if e.Place == "" {
		return e.Problem
	}
	return Shorten(e.Place) + ": " + e.Problem
}

// Limit names a bound on the size of a kernel.
type Limit string

// The limits that this package enforces.
const (
	LimitDepth    Limit = "nesting"
	LimitCells    Limit = "cells"
	LimitRendered Limit = "rendered_size"
)

// LimitError reports a state that is too large.
type LimitError struct {
	Limit Limit
	Max   int
	Place string
}

func (e *LimitError) Error() string {
	return (&InputError{e.Place, fmt.Sprintf("over the %s limit of %d", e.Limit, e.Max)}).Error()
}

// Shorten cuts the middle out of a long anchor, since a status has to fit in a header.
func Shorten(s string) string {
	const keep = 120
	if len(s) <= 2*keep {
		return s
	}
	return strings.ToValidUTF8(s[:keep]+"…"+s[len(s)-keep:], "")
}
