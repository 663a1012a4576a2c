package traces

import (
	"errors"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// ErrArray refuses an array where one message should be.
var ErrArray = errors.New("it is a JSON array, so split it: jq -c '.[]' FILE > split.jsonl")

var (
	stateField = regexp.MustCompile(`"(?:stateJson|state_json)"\s*:\s*"(?:[^"\\]|\\.)*"`)
	// escape matches a whole surrogate pair, a half, or the start of any other escape.
	escape = regexp.MustCompile(`(?i)\\ud[89ab]\w\w\\ud[c-f]\w\w|\\ud[89a-f]\w\w|\\.`)
)

// parseRequest reads protojson. Half of a surrogate pair in state_json, which no proto string can
// hold, becomes an escape in the state's own JSON.
func parseRequest(text jsontext.Value, request *pb.FrameStreamRequest) error {
	if protojson.Unmarshal(text, request) == nil {
		return nil
	}
	return protojson.Unmarshal(stateField.ReplaceAllFunc(text, func(state []byte) []byte {
		return escape.ReplaceAllFunc(state, func(found []byte) []byte {
			if len(found) == len(`\ud800`) {
				return append([]byte{'\\'}, found...)
			}
			return found
		})
	}), request)
}

// Override returns a trace's own options, changed by what is set in the given ones. Patterns add up,
// so that no flag can bring to light what the trace redacts.
func Override(own, given *pb.Options) *pb.Options {
	if len(given.GetSections()) > 0 {
		own.Sections = nil // merging would join the two lists
	}
	proto.Merge(own, given)
	return own
}
