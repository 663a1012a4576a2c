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

// TypedScalar is a value of a typed kernel other than a plain string.
type TypedScalar struct {
	Text   string // as a frame writes it
	inJSON any
}

// MarshalJSON writes the value as a JSON state would have it.
func (s TypedScalar) MarshalJSON() ([]byte, error) { return json.Marshal(s.inJSON) }

// TypedState returns the state that a typed kernel stands for. It goes by the contract's descriptors and
// not by the service's conversion, so that what is checked by it owes nothing to the service.
func TypedState(typed *pb.Kernel) map[string]any {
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
	if entries, ok := message.Interface().(*pb.Entries); ok {
		items := []any{}
		for _, item := range entries.GetItems() {
			items = append(items, item)
		}
		return orNone(items, len(items))
	}
	rows, byID := message.Descriptor().Fields().ByName("rows"), map[string]any{}
	if rows == nil {
		return typedFields(message)
	}
	for i, list := 0, message.Get(rows).List(); i < list.Len(); i++ {
		row := list.Get(i).Message()
		byID[row.Get(row.Descriptor().Fields().ByName("id")).String()] = typedFields(row)
	}
	return orNone(byID, len(byID))
}

func orNone(members any, count int) any {
	if count == 0 {
		return TypedScalar{notation.None, members}
	}
	return members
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
		members := []any{}
		for _, member := range kind.ListValue.GetValues() {
			members = append(members, extraValue(member))
		}
		return members
	}
	return typedScalar(value.AsInterface())
}

func typedScalar(value any) any {
	switch v := value.(type) {
	case string:
		if v == notation.None {
			return TypedScalar{v, v}
		}
		return v
	case float64:
		text := notation.Number(v)
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return TypedScalar{text, text}
		}
		return TypedScalar{text, json.Number(text)}
	}
	text, _ := json.Marshal(value) // a count, true, false or null
	return TypedScalar{string(text), value}
}
