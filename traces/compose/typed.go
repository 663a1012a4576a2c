package compose

import (
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// readTyped returns the state that a typed kernel stands for, by the contract's descriptors alone.
func readTyped(typed *pb.Kernel) map[string]any {
	sections := map[string]any{}
	for name, section := range typedFields(typed.ProtoReflect()) {
		sections[strings.ReplaceAll(name, "_", "-")] = section
	}
	return sections
}

func typedFields(message protoreflect.Message) map[string]any {
	object := map[string]any{}
	for i, fields := 0, message.Descriptor().Fields(); i < fields.Len(); i++ {
		field := fields.Get(i)
		name := string(field.Name())
		if stem, inRiskUnits := strings.CutSuffix(name, "_r"); inRiskUnits {
			name = stem + "_R"
		}
		switch {
		case name == "id" || name == "extra":
		case !message.Has(field):
			object[name] = notation.Unknown
		case field.Message() != nil:
			object[name] = typedMessage(message.Get(field).Message())
		default:
			object[name] = typedScalar(message.Get(field).Interface())
		}
	}
	if extended, ok := message.Interface().(interface{ GetExtra() *structpb.Struct }); ok {
		addExtra(object, extended.GetExtra())
	}
	return object
}

func typedMessage(message protoreflect.Message) any {
	fields := message.Descriptor().Fields()
	if !fields.Get(0).IsList() {
		return typedFields(message)
	}
	list := message.Get(fields.Get(0)).List()
	if list.Len() == 0 {
		return literal(notation.None)
	}
	if fields.Get(0).Message() == nil {
		items := make([]any, list.Len())
		for i := range items {
			items[i] = typedScalar(list.Get(i).Interface())
		}
		return items
	}
	byID := map[string]any{}
	for i := range list.Len() {
		row := list.Get(i).Message()
		byID[row.Get(row.Descriptor().Fields().ByName("id")).String()] = typedFields(row)
	}
	return byID
}

func addExtra(object map[string]any, extra *structpb.Struct) map[string]any {
	for name, value := range extra.GetFields() {
		object[name] = extraValue(value)
	}
	return object
}

func extraValue(value *structpb.Value) any {
	switch kind := value.GetKind().(type) {
	case nil:
		return notation.Unknown
	case *structpb.Value_NumberValue:
		return typedScalar(kind.NumberValue)
	case *structpb.Value_StructValue:
		return addExtra(map[string]any{}, kind.StructValue)
	case *structpb.Value_ListValue:
		var members []any
		for _, member := range kind.ListValue.GetValues() {
			members = append(members, extraValue(member))
		}
		return members
	}
	return typedScalar(value.AsInterface())
}

func typedScalar(value any) any {
	switch v := value.(type) {
	case nil:
		return literal("null")
	case bool:
		return literal(strconv.FormatBool(v))
	case uint32:
		return float64(v)
	case float64:
		if math.IsNaN(v) {
			return notation.Unknown
		}
	case string:
		if v == notation.None {
			return literal(v)
		}
	}
	return value
}
