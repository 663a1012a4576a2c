// Package typed builds the tree of the eight-section trading kernel.
package typed

import (
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// typedShape makes an unset section UNKNOWN, and keeps the eight in order.
var typedShape, _ = kernel.NewShape(kernel.Declaration{
	Sections: []string{"wake", "data-health", "positions", "resting", "budget", "owner", "engine-log", "claims"},
})

// Kernel is the typed kernel as a session's source of state.
type Kernel struct{ *pb.Kernel }

// Size guesses from the number of rows, since measuring the message would cost a pass over it.
func (k Kernel) Size() int {
	return 128 * (len(k.GetDataHealth().GetRows()) + len(k.GetPositions().GetRows()) + len(k.GetResting().GetRows()) + len(k.GetClaims().GetRows()))
}

// Build returns the kernel's tree.
func (k Kernel) Build(builder *kernel.Builder, shape *kernel.Shape, limits kernel.Limits) (*notation.Node, error) {
	builder.Start(shape.WithSections(typedShape), limits)
	t := typedBuilder{Builder: builder}
	t.refuseUnknownIn("", k.Kernel)
	if w := k.GetWake(); w != nil {
		t.open("wake", w, w.GetExtra())
		t.text("deadline", w.Deadline)
		t.text("reason", w.Reason)
		t.text("severity", w.Severity)
		t.close()
	}
	addRows(&t, "data-health", k.GetDataHealth(), k.GetDataHealth().GetRows(), func(f *pb.Feed) {
		t.number("stale_s", f.StaleS)
		t.text("status", f.Status)
		addField(&t, "two_sided", f.TwoSided, strconv.FormatBool)
	})
	addRows(&t, "positions", k.GetPositions(), k.GetPositions().GetRows(), func(p *pb.Position) {
		t.number("basis", p.Basis)
		t.number("mark", p.Mark)
		t.text("plan", p.Plan)
		t.number("qty", p.Qty)
		t.number("unreal", p.Unreal)
	})
	addRows(&t, "resting", k.GetResting(), k.GetResting().GetRows(), func(o *pb.Order) {
		t.text("instrument", o.Instrument)
		t.text("plan", o.Plan)
		t.number("px", o.Px)
		t.number("qty", o.Qty)
		t.text("side", o.Side)
	})
	if b := k.GetBudget(); b != nil {
		t.open("budget", b, b.GetExtra())
		t.number("limit_R", b.LimitR)
		t.number("r_usd", b.RUsd)
		t.number("remaining_R", b.RemainingR)
		addField(&t, "wakes_left", b.WakesLeft, func(n uint32) string { return notation.Number(float64(n)) })
		t.close()
	}
	if o := k.GetOwner(); o != nil {
		t.open("owner", o, o.GetExtra())
		t.entries("acts", o.GetActs())
		t.text("flat_by", o.FlatBy)
		t.number("max_loss_R", o.MaxLossR)
		t.number("max_qty", o.MaxQty)
		t.text("mode", o.Mode)
		t.close()
	}
	if l := k.GetEngineLog(); l != nil {
		t.open("engine-log", l, nil)
		t.entries("cancelled", l.GetCancelled())
		t.entries("clamped", l.GetClamped())
		t.entries("fired", l.GetFired())
		t.entries("rejected", l.GetRejected())
		t.close()
	}
	addRows(&t, "claims", k.GetClaims(), k.GetClaims().GetRows(), func(c *pb.Claim) {
		t.number("confidence", c.Confidence)
		t.text("source", c.Source)
		t.text("value", c.Value)
	})
	return builder.Finish()
}

// typedBuilder adds the fields of one message at a time, together with its extra ones.
type typedBuilder struct {
	*kernel.Builder
	extra map[string]*structpb.Value
}

func (t *typedBuilder) open(name string, message proto.Message, extra *structpb.Struct) {
	t.refuseUnknownIn(name, message)
	t.Open(name, notation.Object)
	t.extra = extra.GetFields()
}

func (t *typedBuilder) close() {
	t.addStruct(t.extra)
	t.Close()
}

// refuseUnknownIn keeps a newer client's state from being dropped in silence.
func (t *typedBuilder) refuseUnknownIn(name string, message proto.Message) {
	if len(message.ProtoReflect().GetUnknown()) > 0 {
		t.Fail(name, "has a field that this server does not know: upgrade it, or use extra")
	}
}

type row interface {
	proto.Message
	GetId() string
	GetExtra() *structpb.Struct
}

func addRows[Row row](t *typedBuilder, name string, section proto.Message, rows []Row, addFields func(Row)) {
	if !section.ProtoReflect().IsValid() { // it is unset
		return
	}
	t.addList(name, section, notation.Object, len(rows), func(i int) {
		if rows[i].GetId() == "" {
			t.Fail(fmt.Sprintf("rows[%d]", i), "the row has no id")
		}
		t.open(notation.Name(rows[i].GetId()), rows[i], rows[i].GetExtra())
		t.claim("id", true)
		addFields(rows[i])
		t.close()
	})
}

// addList adds a message that is only a list, which the typed kernel calls none if it is empty.
func (t *typedBuilder) addList(name string, list proto.Message, kind notation.Kind, length int, addMember func(i int)) {
	if t.refuseUnknownIn(name, list); length == 0 {
		t.Add(name, notation.None)
		return
	}
	t.Open(name, kind)
	for i := 0; i < length && !t.Failed(); i++ {
		addMember(i)
	}
	t.Close()
}

// claim reports whether the typed field's own value is to be shown. If it is unset, extra may fill
// it; otherwise it is UNKNOWN.
func (t *typedBuilder) claim(name string, set bool) bool {
	_, inExtra := t.extra[name]
	if set && inExtra {
		t.Fail(name, "set both as a field and in extra")
	} else if !set && !inExtra {
		t.Add(name, notation.Unknown)
	}
	return set
}

func addField[T any](t *typedBuilder, name string, value *T, write func(T) string) {
	if t.claim(name, value != nil) {
		t.Add(name, write(*value))
	}
}

func (t *typedBuilder) text(name string, value *string) {
	if t.claim(name, value != nil) {
		t.addString(name, *value)
	}
}

// addString keeps the typed kernel's own word for "known to be empty".
func (t *typedBuilder) addString(name, s string) {
	if s == notation.None {
		t.Add(name, notation.None)
	} else {
		t.AddString(name, s)
	}
}

func (t *typedBuilder) number(name string, value *float64) { addField(t, name, value, notation.Number) }

func (t *typedBuilder) entries(name string, list *pb.Entries) {
	if t.claim(name, list != nil) {
		t.addList(name, list, notation.List, len(list.Items), func(i int) { t.AddString("", list.Items[i]) })
	}
}

func (t *typedBuilder) addStruct(fields map[string]*structpb.Value) {
	for key, value := range fields {
		t.addValue(notation.Name(key), value)
	}
}

func (t *typedBuilder) addValue(name string, value *structpb.Value) {
	if t.Failed() {
		return
	}
	switch v := value.GetKind().(type) {
	case *structpb.Value_StructValue:
		t.Open(name, notation.Object)
		t.addStruct(v.StructValue.GetFields())
		t.Close()
	case *structpb.Value_ListValue:
		t.Open(name, notation.List)
		for _, member := range v.ListValue.GetValues() {
			t.addValue("", member)
		}
		t.Close()
	case *structpb.Value_StringValue:
		t.addString(name, v.StringValue)
	case *structpb.Value_NumberValue:
		t.Add(name, notation.Number(v.NumberValue))
	case *structpb.Value_BoolValue:
		t.Add(name, strconv.FormatBool(v.BoolValue))
	case *structpb.Value_NullValue:
		t.Add(name, "null")
	default:
		t.Add(name, notation.Unknown)
	}
}
