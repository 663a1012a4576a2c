package traces

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
)

// ParseOptions reads options from protojson and the short names of an encoding and a policy. Any of
// them may be empty. With none it returns nil.
func ParseOptions(text, encoding, policy string) (*pb.Options, error) {
	if text == "" && encoding == "" && policy == "" {
		return nil, nil
	}
	options := &pb.Options{}
	if text != "" {
		if err := protojson.Unmarshal([]byte(text), options); err != nil {
			return nil, fmt.Errorf("--options: %w", err)
		}
	}
	if encoding != "" {
		options.Encoding = pb.Encoding(pb.Encoding_value["ENCODING_"+strings.ToUpper(encoding)])
	}
	if policy != "" {
		options.Policy = pb.CachePolicy(pb.CachePolicy_value["CACHE_POLICY_"+strings.ToUpper(strings.ReplaceAll(policy, "-", "_"))])
	}
	return options, nil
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

// Declaration returns what options say about the state.
func Declaration(options *pb.Options) kernel.Declaration {
	round := map[string]int{}
	for pattern, decimals := range options.GetRound() {
		round[pattern] = int(decimals)
	}
	return kernel.Declaration{Sections: options.GetSections(), Keys: options.GetKeys(), Omit: options.GetOmit(), Redact: options.GetRedact(), Round: round}
}
