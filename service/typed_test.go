package service_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func typedRequest(k *pb.Kernel) *pb.FrameStreamRequest {
	return &pb.FrameStreamRequest{State: &pb.FrameStreamRequest_Kernel{Kernel: k}}
}

// populate sets every field under a message, whatever the schema has come to hold, to what leaf
// gives for it. An invalid value leaves the field unset.
func populate(m protoreflect.Message, path string, leaf func(path string, kind protoreflect.Kind) protoreflect.Value) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		path := path + "." + string(field.Name())
		switch {
		case field.Name() == "extra":
			if value := leaf(path, protoreflect.StringKind); value.IsValid() {
				extra := &structpb.Struct{Fields: map[string]*structpb.Value{"own": structpb.NewStringValue(value.String())}}
				m.Set(field, protoreflect.ValueOfMessage(extra.ProtoReflect()))
			}
		case field.Message() != nil && field.IsList():
			populate(m.Mutable(field).List().AppendMutable().Message(), path, leaf)
		case field.Message() != nil:
			populate(m.Mutable(field).Message(), path, leaf)
		default:
			if value := leaf(path, field.Kind()); value.IsValid() && field.IsList() {
				m.Mutable(field).List().Append(value)
			} else if value.IsValid() {
				m.Set(field, value)
			}
		}
	}
}

func valueOfKind(kind protoreflect.Kind, text string, number float64) protoreflect.Value {
	return protoreflect.ValueOf(map[protoreflect.Kind]any{
		protoreflect.StringKind: text, protoreflect.DoubleKind: number, protoreflect.Uint32Kind: uint32(number), protoreflect.BoolKind: number > 1,
	}[kind])
}

func TestEveryFieldOfTheTypedKernelReachesTheText(t *testing.T) {
	stream := servertest.Start(t, service.Config{}).Open(t)
	var paths []string
	frameWith := func(changed string) string {
		k := &pb.Kernel{}
		paths = nil
		populate(k.ProtoReflect(), "", func(path string, kind protoreflect.Kind) protoreflect.Value {
			if paths = append(paths, path); path == changed {
				return valueOfKind(kind, "424242", 424242)
			}
			return valueOfKind(kind, "x", 1)
		})
		request := typedRequest(k)
		request.Holds = new("")
		return stream.Frame(request).GetText()
	}
	if plain := frameWith(""); strings.Contains(plain, notation.Unknown) || len(paths) < 40 {
		t.Fatalf("of %d fields, some were not set:\n%s", len(paths), plain)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(path, ".items")
		name = name[strings.LastIndex(name, ".")+1:]
		text := strings.NewReplacer("[", "", `"`, "", "true", "424242", "own=", "extra=", " 424242:", " id=424242", "_R=", "_r=").Replace(frameWith(path))
		if strings.Count(text, "424242") != 1 || !strings.Contains(text, " "+name+"=424242") {
			t.Errorf("%s does not reach the text under its name:\n%s", path, text)
		}
	}
}

func TestRandomTypedKernelsCompose(t *testing.T) {
	server := servertest.Start(t, service.Config{})
	random, values := randomstate.New(1), map[string]protoreflect.Value{}
	var wakes []*pb.FrameStreamRequest
	for range 200 {
		k := &pb.Kernel{}
		populate(k.ProtoReflect(), "", func(path string, kind protoreflect.Kind) protoreflect.Value {
			if _, seen := values[path]; !seen || random.IntN(20) == 0 {
				number := randomstate.Pick(random, []float64{random.Float64() * 100, 3, 1e25, 1e-12, math.NaN(), math.Copysign(0, -1)})
				if values[path] = valueOfKind(kind, random.Text(), number); strings.HasSuffix(path, ".id") {
					values[path] = protoreflect.ValueOf(fmt.Sprint(random.Text(), "1"))
				} else if random.IntN(5) == 0 {
					values[path] = protoreflect.Value{}
				}
			}
			return values[path]
		})
		wakes = append(wakes, typedRequest(k))
	}
	keyframes, _ := run(t, server, wakes, &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW})
	for _, encoding := range []pb.Encoding{pb.Encoding_ENCODING_FIELDS, pb.Encoding_ENCODING_COMPACT} {
		frames, summary := run(t, server, wakes, &pb.Options{Encoding: encoding})
		for i := range frames {
			if frames[i].GetDigest() != keyframes[i].GetDigest() || summary.Deltas < 100 {
				t.Fatalf("%v: wake %d has another digest, or %d deltas are too few", encoding, i+1, summary.Deltas)
			}
		}
	}
}

func TestAbsentIsNotHidden(t *testing.T) {
	frame := servertest.Start(t, service.Config{}).Open(t).Frame(parse(t, `{"kernel":{"positions":{},
		"resting":{"rows":[{"id":"o1","qty":0,"extra":{"px":"none","greeks":{"delta":0.5}}}]},"engineLog":{"fired":{}}}}`))
	const want = notation.KeyframeLead + `wake=UNKNOWN
data-health=UNKNOWN
positions=none
resting (1 row):
 o1: instrument=UNKNOWN plan=UNKNOWN px=none qty=0 side=UNKNOWN
  greeks: delta=0.5
budget=UNKNOWN
owner=UNKNOWN
engine-log: cancelled=UNKNOWN clamped=UNKNOWN fired=none rejected=UNKNOWN
claims=UNKNOWN
`
	if frame.GetText() != want {
		t.Errorf("got\n%s", frame.GetText())
	}
}
