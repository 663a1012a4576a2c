package service

import "github.com/kernelframe/kernelframe"

// Limits bounds what one request, and all clients together, may ask of the server.
type Limits struct {
	RequestBytes  int
	Depth         int
	Cells         int
	RenderedBytes int // the complete kernel together with the panes
	Streams       int
	MemoryBytes   int // held for connections, streams and frames in progress
}

// DefaultLimits returns the limits that docs/server.md states.
func DefaultLimits() Limits {
	wake := kernelframe.DefaultLimits()
	return Limits{
		RequestBytes:  4 << 20,
		Depth:         wake.Depth,
		Cells:         wake.Cells,
		RenderedBytes: wake.RenderedBytes,
		Streams:       20_000,
		MemoryBytes:   704 << 20,
	}
}

// ProcessBytes is a fit limit for the Go runtime: the memory held for clients, an eighth more for
// garbage, and the vocabularies.
func (l Limits) ProcessBytes() int64 { return int64(l.MemoryBytes)/8*9 + 64<<20 }
