package traces

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// parseRequest reads protojson. Half of a surrogate pair in state_json, which no proto string can
// hold, becomes an escape in the state's own JSON.
func parseRequest(text []byte, request *pb.FrameStreamRequest) error {
	err := protojson.Unmarshal(text, request)
	var fields map[string]jsontext.Value
	if err == nil || json.Unmarshal(text, &fields, jsontext.AllowInvalidUTF8(true)) != nil {
		return err
	}
	for _, name := range []string{"stateJson", "state_json"} {
		if state := fields[name]; state.Kind() == '"' && !state.IsValid() {
			fields[name], _ = jsontext.AppendQuote(nil, escapeHalves(notation.Unquote(string(state))))
			if text, err = json.Marshal(fields); err == nil {
				return protojson.Unmarshal(text, request)
			}
		}
	}
	return err
}

// escapeHalves undoes what notation.Unquote makes of half a surrogate pair.
func escapeHalves(text string) (escaped []byte) {
	for i := 0; i < len(text); i++ {
		if text[i] == 0xed && text[i+1] >= 0xa0 {
			quoted := notation.Quote(text[i : i+3])
			escaped, i = append(escaped, quoted[1:len(quoted)-1]...), i+2
		} else {
			escaped = append(escaped, text[i])
		}
	}
	return escaped
}
