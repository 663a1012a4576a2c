package service

import "github.com/kernelframe/kernelframe/kernel"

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
	return Limits{
		RequestBytes:  4 << 20,
		Depth:         kernel.DefaultLimits.Depth,
		Cells:         kernel.DefaultLimits.Cells,
		RenderedBytes: 8 << 20,
		Streams:       20_000,
		MemoryBytes:   704 << 20,
	}
}

// ProcessBytes is a fit limit for the Go runtime: the memory held for clients, an eighth more for
// garbage, and the vocabularies.
func (l Limits) ProcessBytes() int64 { return int64(l.MemoryBytes)/8*9 + 64<<20 }

func (l Limits) kernel() kernel.Limits { return kernel.Limits{Depth: l.Depth, Cells: l.Cells} }

// Each of these multiplies the work that a state causes, and no real use comes near them.
const (
	maxSections = 1024
	maxKeys     = 256
	maxPanes    = 1024
	maxRestates = 256
)

const limitEntries kernel.Limit = "entries"

func atMost(place string, count, most int) error {
	if count > most {
		return &kernel.LimitError{Limit: limitEntries, Max: most, Place: place}
	}
	return nil
}
