package kernel

import (
	"fmt"

	"github.com/kernelframe/kernelframe/internal/notation"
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
	return notation.Shorten(e.Place) + ": " + e.Problem
}

// Limit names a bound on the size of a kernel.
type Limit string

// The limits on one wake.
const (
	LimitDepth    Limit = "nesting"
	LimitCells    Limit = "cells"
	LimitRendered Limit = "rendered_size"
	LimitEntries  Limit = "entries" // of options and panes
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
