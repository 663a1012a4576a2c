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
)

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
		{[]*big.Float{big.NewFloat(1e300), big.NewFloat(math.Inf(-1)), {}, nil}, "=[1e+300,-Infinity,0,null]"},
		{[]*big.Rat{big.NewRat(-1, 8), big.NewRat(1, 3), big.NewRat(4, 2)}, "=[-0.125,1/3,2]"},
		{json.Number("1.50"), "=1.50"},
		{json.RawMessage(`{"a": 1.0}`), ": a=1.0"},
		{[]any{uint64(math.MaxUint64), int64(math.MinInt64), true, nil}, "=[18446744073709551615,-9223372036854775808,true,null]"},
		{[]any{float32(0.1), 1e20, 1e21, 1e-8, math.Copysign(0, -1)}, "=[0.1,100000000000000000000,1e+21,0.00000001,0]"},
		{[]any{math.NaN(), price(math.NaN()), float32(math.NaN()), math.Inf(1)}, "=[UNKNOWN,UNKNOWN,UNKNOWN,Infinity]"},
		{[]any{client.Unknown, client.None, []int{}, map[string]int{}, struct{}{}}, "=[UNKNOWN,none,none,none,none]"},
		{[]any{[]int(nil), map[string]any(nil), map[int]int(nil), (*order)(nil)}, "=[null,null,null,null]"},
		{at, "=2026-03-04T09:30:00.123456789-05:00"},
		{90*time.Second + 1, "=1m30.000000001s"},
		{[]any{[]byte("hi!"), [2]byte{1, 2}}, "=[aGkh,[1,2]]"},
		{"<a&b>\n\uFFFD", "=\"<a&b>\\n\uFFFD\""},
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
	type shadowed struct {
		base
		Qty int
	}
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
		"state.v[0]: invalid UTF-8":              []string{"a\xff"},
		"state.v: invalid UTF-8":                 map[string]int{"\xff": 1},
		"state.v: the json.Number is not":        json.Number(`1,"x":2`),
		"state.v[0]: the json.Number is not":     []json.Number{""},
		"broken gave broken JSON":                broken{},
		"RawMessage gave broken JSON":            json.RawMessage("\"\xff\""),
		"state.v: feed down":                     broken{errors.New("feed down")},
		"state.v.Qty: duplicate":                 shadowed{},
		"state.v: encountered a cycle":           self,
		"state.v.self.self":                      loop,
		"state.v.Next.Next":                      ring,
	} {
		_, err := frames.Keyframe(t.Context(), map[string]any{"v": value})
		wantError(t, err, client.ErrState, want)
	}
	_, err := frames.Keyframe(t.Context(), "{\"a\":\"\xff\"}")
	wantError(t, err, client.ErrState, "invalid UTF-8")
	if server.Metric("kernelframe_frame_duration_seconds_count") != 0 {
		t.Error("a frame was made")
	}
}

func TestWhatTheServiceCannotTakeIsRefused(t *testing.T) {
	frames, _ := serve(t)
	for want, c := range map[string]struct {
		state  any
		option client.KeyframeOption
	}{
		"a: duplicate key":    {`{"a":1,"a":2}`, client.Pane{}},
		"state_json":          {(*pb.Kernel)(nil), client.Pane{}},
		"invalid UTF-8":       {&pb.Kernel{Wake: &pb.Wake{Reason: new("\xff")}}, client.Pane{}},
		"contains invalid":    {"{}", client.Pane{Restates: []string{client.Anchor("\xff")}}},
		"vantage":             {"{}", client.Clock{Measured: time.Second}},
		"ResourceExhausted":   {[]string{strings.Repeat("x", 5<<20)}, client.Pane{}},
		"InvalidArgument des": {`{"b":1}`, client.Sections("a")},
	} {
		_, err := frames.Keyframe(t.Context(), c.state, c.option)
		wantError(t, err, client.ErrRefused, want)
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
