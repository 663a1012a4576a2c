package traces

import (
	"encoding/json"
	"math"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// KernelAsJSON returns the JSON state that says the same as a typed kernel. It goes by the contract's
// descriptors and not by the service's conversion, so that what is measured by it owes nothing to the service.
func KernelAsJSON(typed *pb.Kernel) (string, error) {
	sections := map[string]any{}
	for name, section := range typedFields(typed.ProtoReflect()) {
		sections[strings.ReplaceAll(name, "_", "-")] = section
	}
	text, err := json.Marshal(sections)
	return string(text), err
}

func typedFields(message protoreflect.Message) map[string]any {
	object := map[string]any{}
	for i, fields := 0, message.Descriptor().Fields(); i < fields.Len(); i++ {
		descriptor := fields.Get(i)
		name := string(descriptor.Name())
		if stem, inRiskUnits := strings.CutSuffix(name, "_r"); inRiskUnits {
			name = stem + "_R"
		}
		switch {
		case name == "id" || name == "extra":
		case !message.Has(descriptor):
			object[name] = notation.Unknown
		case descriptor.Message() != nil:
			object[name] = typedMessage(message.Get(descriptor).Message())
		default:
			object[name] = exactNumbers(message.Get(descriptor).Interface())
		}
	}
	if extended, ok := message.Interface().(interface{ GetExtra() *structpb.Struct }); ok {
		for name, value := range extended.GetExtra().AsMap() {
			object[name] = exactNumbers(value)
		}
	}
	return object
}

func typedMessage(message protoreflect.Message) any {
	if entries, ok := message.Interface().(*pb.Entries); ok {
		return append([]string{}, entries.GetItems()...)
	}
	rowsField := message.Descriptor().Fields().ByName("rows")
	if rowsField == nil {
		return typedFields(message)
	}
	byID := map[string]any{}
	for i, rows := 0, message.Get(rowsField).List(); i < rows.Len(); i++ {
		row := rows.Get(i).Message()
		byID[row.Get(row.Descriptor().Fields().ByName("id")).String()] = typedFields(row)
	}
	return byID
}

func exactNumbers(value any) any {
	switch v := value.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return notation.Number(v)
		}
		return json.Number(notation.Number(v))
	case []any:
		for i := range v {
			v[i] = exactNumbers(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = exactNumbers(v[name])
		}
	}
	return value
}
