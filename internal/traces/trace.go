package traces

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Trace reads a file of wakes as requests.
type Trace struct {
	*Values
	requests bool
	wakes    int
	objects  int // in the first wake, if it is an array of them
}

// Open opens a file of JSON states, or with requests set, of whole requests as protojson.
func Open(path string, requests bool) (*Trace, error) {
	values, err := OpenValues(path)
	if err != nil {
		return nil, err
	}
	return &Trace{Values: values, requests: requests}, nil
}

// NextRequest returns the next wake, or io.EOF after the last.
func (t *Trace) NextRequest() (*pb.FrameStreamRequest, error) {
	value, err := t.Next()
	if err != nil {
		return nil, err
	}
	if t.wakes++; t.wakes == 1 {
		t.objects = objectsIn(value)
	}
	request := &pb.FrameStreamRequest{}
	if !t.requests {
		request.State = &pb.FrameStreamRequest_StateJson{StateJson: string(value)}
	} else if err := parseRequest(value, request); err != nil {
		return nil, t.Errorf("not a request: %w", err)
	}
	return request, nil
}

// ReadAll returns every wake of a file, as Open reads it.
func ReadAll(path string, requests bool) (wakes []*pb.FrameStreamRequest, err error) {
	t, err := Open(path, requests)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	for {
		wake, err := t.NextRequest()
		if errors.Is(err, io.EOF) {
			return wakes, nil
		}
		if err != nil {
			return nil, err
		}
		wakes = append(wakes, wake)
	}
}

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
