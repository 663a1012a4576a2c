package client

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/client/internal/statejson"
)

// Values for state that is not there.
const (
	Unknown = statejson.Unknown // could not be read
	None    = "none"            // known to be empty
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Anchor joins names into a dotted path, and quotes those that need it: positions."BRK.B".qty.
func Anchor(names ...string) string {
	written := make([]string, len(names))
	for i, name := range names {
		if plainName.MatchString(name) {
			written[i] = name
		} else if quoted, err := jsontext.AppendQuote(nil, name); err == nil {
			written[i] = string(quoted)
		} else {
			written[i] = `"` + name + `"` // invalid UTF-8 stays, so that the request is refused
		}
	}
	return strings.Join(written, ".")
}
