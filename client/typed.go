package client

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/kernelframe/kernelframe/client/internal/statejson"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// withValidText returns kernel, or a copy with escapes for the bytes that protobuf cannot carry in a string.
func withValidText(kernel *pb.Kernel) (*pb.Kernel, error) {
	if _, err := proto.Marshal(kernel); err == nil { // far quicker than a walk by reflection
		return kernel, nil
	}
	kernel = proto.CloneOf(kernel)
	return kernel, protorange.Range(kernel.ProtoReflect(), func(path protopath.Values) error {
		last := path.Index(-1)
		switch value := last.Value.Interface().(type) {
		case string:
			escaped, parent := protoreflect.ValueOfString(statejson.EscapeInvalid(value)), path.Index(-2).Value
			if last.Step.Kind() == protopath.ListIndexStep {
				parent.List().Set(last.Step.ListIndex(), escaped)
			} else {
				parent.Message().Set(last.Step.FieldDescriptor(), escaped)
			}
		case protoreflect.Message:
			if extra, ok := value.Interface().(*structpb.Struct); ok {
				return escapeKeys(extra.GetFields(), path.Path)
			}
		}
		return nil
	})
}

func escapeKeys(fields map[string]*structpb.Value, place protopath.Path) error {
	for key, value := range fields {
		if escaped := statejson.EscapeInvalid(key); escaped != key {
			if _, taken := fields[escaped]; taken {
				if at := slices.IndexFunc(place, func(s protopath.Step) bool { return s.Kind() == protopath.MapIndexStep }); at > 0 {
					place = place[:at-1] // a key may be redacted
				}
				return fmt.Errorf("kernel%s: two keys at or beneath it are the same once their invalid bytes are escaped", place[1:])
			}
			delete(fields, key)
			fields[escaped] = value
		}
	}
	return nil
}
