package traces

import (
	"encoding/json"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// StateJSON returns a request's state as JSON, though it be a typed kernel.
func StateJSON(request *pb.FrameStreamRequest) string {
	if request.GetKernel() == nil {
		return request.GetStateJson()
	}
	text, _ := json.Marshal(TypedState(request.GetKernel())) // it holds nothing that JSON lacks
	return string(text)
}

// ReadsAsString reports whether a scalar, as a frame writes it, stands for a string.
func ReadsAsString(text string) bool {
	switch text {
	case "", "true", "false", "null", "Infinity", "-Infinity", notation.None, notation.EmptyList, notation.EmptyObject, notation.Redacted, notation.Omitted:
		return false
	}
	return !notation.ReadsAsNumber(text)
}

// Declaration returns what a request's options say about its state.
func Declaration(request *pb.FrameStreamRequest) kernel.Declaration {
	options := request.GetOptions()
	declared := kernel.Declaration{Omit: options.GetOmit(), Redact: options.GetRedact(), Round: map[string]int{}}
	for pattern, decimals := range options.GetRound() {
		declared.Round[pattern] = int(decimals)
	}
	if request.GetKernel() == nil {
		declared.Sections, declared.Keys = options.GetSections(), options.GetKeys()
	}
	return declared
}

// Tree returns a request's state as its options cut it. It is valid until the builder is used again.
func Tree(builder *kernel.Builder, request *pb.FrameStreamRequest) (*notation.Node, error) {
	shape, err := kernel.NewShape(Declaration(request))
	if err != nil {
		return nil, err
	}
	// The service has taken this state already, under whatever limits it has.
	return builder.FromJSON(StateJSON(request), shape, kernel.Limits{Depth: notation.MaxDepth, Cells: 1 << 30})
}
