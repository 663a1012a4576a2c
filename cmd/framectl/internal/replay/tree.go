package replay

import (
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/traces"
)

// Tree returns a request's state as its options cut it. It is valid until the builder is used again.
func Tree(builder *kernel.Builder, request *pb.FrameStreamRequest) (_ *notation.Node, err error) {
	state, declared := request.GetStateJson(), traces.Declaration(request.GetOptions())
	if typed := request.GetKernel(); typed != nil {
		declared.Sections, declared.Keys = nil, nil
		if state, err = traces.KernelAsJSON(typed); err != nil {
			return nil, err
		}
	}
	shape, err := kernel.NewShape(declared)
	if err != nil {
		return nil, err
	}
	// The service has taken this state already, under whatever limits it has.
	return builder.FromJSON(state, shape, kernel.Limits{Depth: notation.MaxDepth, Cells: 1 << 30})
}
