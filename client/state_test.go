package client_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/randomstate"
)

type (
	price float64
	base  struct{ Qty int }
	order struct {
		sync.Mutex
		base
		Stop   price    `json:"stop,omitempty"`
		Tags   []string `json:"tags,omitzero"`
		Secret string   `json:"-"`
		_      int
	}
	stamped struct {
		time.Time
		Px int
	}
	ownStamp struct {
		time.Time
		Px int
	}
	ownPointerStamp ownStamp
	generic[T any]  struct {
		base
		Secret T
	}
	node   struct{ Next *node }
	broken struct{ err error }
	label  struct{ text string }
	amount struct{ digits string }
	path   string
)

func (l label) MarshalText() ([]byte, error)          { return []byte(l.text), nil }
func (c amount) MarshalText() ([]byte, error)         { return []byte(c.digits), nil }
func (amount) Sign() int                              { return 1 }
func (ownStamp) MarshalJSON() ([]byte, error)         { return []byte(`"own"`), nil }
func (*ownPointerStamp) MarshalJSON() ([]byte, error) { return []byte(`"own"`), nil }
func (generic[T]) MarshalJSON() ([]byte, error)       { return []byte(`"own"`), nil }
func (b broken) MarshalJSON() ([]byte, error)         { return []byte(`1,"x":2`), b.err }

func TestNativeValuesArriveExactly(t *testing.T) {
	frames, _ := serve(t)
	huge, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	fine, _, _ := big.ParseFloat("1234567.890123456789012345678901", 10, 200, big.ToNearestEven)
	at := time.Date(2026, 3, 4, 9, 30, 0, 123456789, time.FixedZone("", -5*3600))
	for _, c := range []struct {
		value any
		want  string
	}{
		{huge, "=123456789012345678901234567890"},
		{*huge, "=123456789012345678901234567890"},
		{fine, "=1234567.890123456789012345678901"},
		{[]*big.Float{big.NewFloat(1e300), big.NewFloat(math.Inf(-1)), {}, nil}, `=[1e+300,"-Infinity",0,null]`},
		{[]*big.Rat{big.NewRat(-1, 8), big.NewRat(1, 3), big.NewRat(4, 2)}, "=[-0.125,1/3,2]"},
		{json.Number("1.50"), "=1.50"},
		{json.RawMessage(`{"a": 1.0}`), ": a=1.0"},
		{[]any{uint64(math.MaxUint64), int64(math.MinInt64), true, nil}, "=[18446744073709551615,-9223372036854775808,true,null]"},
		{[]any{float32(0.1), 1e20, 1e21, 1e-8, math.Copysign(0, -1)}, "=[0.1,100000000000000000000,1e+21,0.00000001,0]"},
		{[]any{math.NaN(), price(math.NaN()), float32(math.NaN()), math.Inf(1)}, `=[UNKNOWN,UNKNOWN,UNKNOWN,"Infinity"]`},
		{[]any{client.Unknown, client.None, []int{}, map[string]int{}, struct{}{}}, `=[UNKNOWN,"none",[],{},{}]`},
		{[]any{[]int(nil), map[string]any(nil), map[int]int(nil), (*order)(nil)}, "=[null,null,null,null]"},
		{at, "=2026-03-04T09:30:00.123456789-05:00"},
		{90*time.Second + 1, "=1m30.000000001s"},
		{[]any{[]byte("hi!"), [2]byte{1, 2}}, "=[aGkh,[1,2]]"},
		{"<a&b>\uFFFD\n", "=\"<a&b>\uFFFD\\n\""},
		{[]any{8080, "8080", label{"8080"}, amount{"8080"}}, `=[8080,"8080","8080",8080]`},
		{map[amount]amount{{"1"}: {"2.50"}}, ": 1=2.50"},
		{map[int]uint8{-1: 2}, ": -1=2"},
		{map[netip.Addr]netip.Addr{netip.MustParseAddr("::1"): netip.MustParseAddr("127.0.0.1")}, ": ::1=127.0.0.1"},
		{&order{Secret: "key"}, ": Qty=0 stop=0 tags=null"},
		{struct{ *base }{&base{3}}, ": Qty=3"},
		{struct{ *base }{}, ": base=null"},
		{stamped{at.Truncate(time.Hour).UTC(), 5}, ": Px=5 Time=2026-03-04T14:00:00Z"},
		{[]any{ownStamp{}, ownPointerStamp{}, generic[int]{}}, "=[own,own,own]"},
		{node{&node{}}, " (1 row):\n Next: Next=null"},
	} {
		frame, err := frames.Keyframe(t.Context(), map[string]any{"v": c.value})
		if err != nil || !strings.HasSuffix(frame.Text, "\nv"+c.want+"\n") {
			t.Errorf("%T: want v%s, got %+v, %v", c.value, c.want, frame, err)
		}
	}
}

func TestWhatCannotBeSerialisedIsAnError(t *testing.T) {
	frames, server := serve(t)
	var self any
	self = &self
	loop, ring := map[string]any{}, &node{}
	loop["self"], ring.Next = loop, ring
	for want, value := range map[string]any{
		"state.v[1].f: func() has no JSON form":  []any{0, map[string]any{"f": func() {}}},
		"state.v.C: chan int has no JSON form":   struct{ C chan int }{},
		`state.v."a.b": complex128`:              map[string]complex128{"a.b": 1i},
		"errors.errorString has only unexported": errors.New("lost"),
		"state.v: object member name must be":    map[float64]int{1: 1},
		"state.v: the json.Number is not":        json.Number(`1,"x":2`),
		"state.v[0]: the json.Number is not":     []json.Number{""},
		"broken gave broken JSON":                broken{},
		"state.v: the marshal method":            broken{errors.New("feed down")},
		"state.v: encountered a cycle":           self,
		"state.v.self.self":                      loop,
		"state.v.Next.Next":                      ring,
	} {
		_, err := frames.Keyframe(t.Context(), map[string]any{"v": value})
		wantError(t, err, client.ErrState, want)
	}
	if server.Metric("kernelframe_frame_duration_seconds_count") != 0 {
		t.Error("a frame was made")
	}
}

func TestWhatTheServiceCannotTakeIsRefused(t *testing.T) {
	frames, _ := serve(t)
	type shadowed struct {
		base
		Qty int
	}
	for want, c := range map[string]struct {
		state  any
		option client.KeyframeOption
	}{
		"a: duplicate key":    {`{"a":1,"a":2}`, client.Pane{}},
		"state_json":          {(*pb.Kernel)(nil), client.Pane{}},
		"Qty: duplicate key":  {shadowed{}, client.Pane{}},
		"vantage":             {"{}", client.Clock{Measured: time.Second}},
		"ResourceExhausted":   {[]string{strings.Repeat("x", 5<<20)}, client.Pane{}},
		"InvalidArgument des": {`{"b":1}`, client.Sections("a")},
	} {
		_, err := frames.Keyframe(t.Context(), c.state, c.option)
		wantError(t, err, client.ErrRefused, want)
	}
}

func keyframeText(t *testing.T, frames *client.Client, state any, options ...client.KeyframeOption) string {
	t.Helper()
	frame, err := frames.Keyframe(t.Context(), state, options...)
	must(t, err)
	if frame.FormatVersion != 3 {
		t.Errorf("the format is %d", frame.FormatVersion)
	}
	return frame.Text
}

func TestInvalidBytesArriveAsEscapes(t *testing.T) {
	frames, _ := serve(t)
	const name, other = "é\xe2\x82\uFFFD", "é\xe2\x83\uFFFD"
	const raw = `{"` + name + `":"` + other + `","` + other + `":"a"}`
	const escaped = `{"é\udce2\udc82\ufffd":"é\udce2\udc83\ufffd","é\udce2\udc83\ufffd":"a"}`
	want := keyframeText(t, frames, escaped)
	if !strings.Contains(want, `é\udce2\udc82`) {
		t.Fatalf("no escapes in %s", want)
	}
	for _, state := range []any{
		raw, []byte(raw), json.RawMessage(raw), json.RawMessage(escaped),
		map[string]any{name: other, other: "a"}, map[string]string{name: other, other: "a"},
		map[path]*path{name: new(path(other)), other: new(path("a"))}, map[label]label{{name}: {other}, {other}: {"a"}},
	} {
		if got := keyframeText(t, frames, state); got != want {
			t.Errorf("%T: got %s, want %s", state, got, want)
		}
	}
	pane := client.Pane{Title: "\xff", Body: "see \xff", Restates: []string{"Name", client.Anchor("M", "\xff"), "M.\"\xfe\""}}
	got := keyframeText(t, frames, struct {
		Name string
		M    map[string]int
	}{"\xff", map[string]int{"\xff": 42, "\xfe": 43}}, pane)
	if want := "\\udcff\"\n> see \\udcff\n  Name \"\\udcff\"\n  M.\"\\udcff\" 42\n  M.\"\\udcfe\" 43\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got %s, want it to end in %s", got, want)
	}
}

func TestInvalidBytesInTheTypedKernel(t *testing.T) {
	frames, _ := serve(t)
	typed := func(text string) *pb.Kernel {
		extra := &structpb.Struct{Fields: map[string]*structpb.Value{text: structpb.NewStringValue(text)}}
		return &pb.Kernel{Wake: &pb.Wake{Reason: &text, Extra: extra}, Owner: &pb.Owner{Acts: &pb.Entries{Items: []string{text}}}}
	}
	kernel := typed("a\xff")
	if got, want := keyframeText(t, frames, kernel), keyframeText(t, frames, typed(`a\udcff`)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if kernel.GetWake().GetReason() != "a\xff" {
		t.Error("the caller's kernel was changed")
	}
	kernel.Wake.Extra.Fields[`a\udcff`] = structpb.NewNullValue()
	_, err := frames.Keyframe(t.Context(), kernel)
	wantError(t, err, client.ErrState, "kernel.wake.extra: two keys")
}

func TestNestingUpToTheServersLimit(t *testing.T) {
	frames, _ := serve(t)
	want := keyframeText(t, frames, strings.Repeat(`{"V":`, 512)+"1"+strings.Repeat("}", 512))
	for _, wrap := range []func(any) any{
		func(v any) any { return map[string]any{"V": v} },
		func(v any) any { return &struct{ V any }{v} },
	} {
		var state any = 1
		for range 512 {
			state = wrap(state)
		}
		if keyframeText(t, frames, state) != want {
			t.Errorf("%T reads unlike its JSON", state)
		}
		_, err := frames.Keyframe(t.Context(), wrap(state))
		wantError(t, err, client.ErrRefused, "512")
	}
}

func TestRandomStatesGiveTheKernelOfTheirJSON(t *testing.T) {
	frames, _ := serve(t)
	for seed := range uint64(100) {
		state := randomstate.New(seed).State()
		text, err := json.Marshal(state)
		must(t, err)
		want, err := frames.Keyframe(t.Context(), append([]byte("\uFEFF"), text...))
		must(t, err)
		got, err := frames.Keyframe(t.Context(), state)
		must(t, err)
		if got.Text != want.Text {
			t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, got.Text, want.Text)
		}
	}
}
