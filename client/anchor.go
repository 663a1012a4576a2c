package client

import (
	"strings"

	"github.com/kernelframe/kernelframe/client/internal/statejson"
)

// Values for state that is not there.
const (
	// Unknown is a value that could not be read.
	Unknown = statejson.Unknown
	// None is the typed kernel's word for "known to be empty". In JSON state it is only a string:
	// use an empty slice or map there.
	None = "none"
)

// Anchor joins names into a dotted path, and quotes those that need it: positions."BRK.B".qty.
func Anchor(names ...string) string {
	written := make([]string, len(names))
	for i, name := range names {
		written[i] = statejson.Name(name)
	}
	return strings.Join(written, ".")
}
