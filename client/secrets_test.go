package client_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/client"
)

const secret = "hunter2"

type (
	textMasked    string
	pointerMasked struct{ Key string }
	streamMasked  struct{ Key string }
	appendMasked  string
	logMasked     string
	loggedUser    struct{ Name, Key string }
	printMasked   string
	formatMasked  string
	bytesMasked   []byte
	wrapperMasked struct{ Key string }
	cardNumber    int64
	salary        float64
	side          string
	stage         uint8
	cents         int
)

func (textMasked) MarshalText() ([]byte, error)     { return []byte("masked"), nil }
func (*pointerMasked) MarshalJSON() ([]byte, error) { return []byte(`"masked"`), nil }
func (streamMasked) MarshalJSONTo(out *jsontext.Encoder) error {
	return out.WriteToken(jsontext.String("masked"))
}
func (appendMasked) AppendText(b []byte) ([]byte, error) { return append(b, "masked"...), nil }
func (logMasked) LogValue() slog.Value                   { return slog.StringValue("***") }
func (u *loggedUser) LogValue() slog.Value               { return slog.StringValue(u.Name) }
func (*printMasked) String() string                      { return "***" }
func (formatMasked) Format(out fmt.State, _ rune)        { _, _ = out.Write([]byte("***")) }
func (bytesMasked) String() string                       { return "***" }
func (wrapperMasked) String() string                     { return "***" }
func (c cardNumber) String() string                      { return fmt.Sprintf("****%04d", c%10000) }
func (salary) String() string                            { return "***" }
func (s side) String() string                            { return strings.ToUpper(string(s)) }
func (c cents) String() string                           { return fmt.Sprintf("$%d.%02d", c/100, c%100) }

func (s stage) String() string {
	if names := []string{"Open", "Level2"}; int(s) < len(names) {
		return names[s]
	}
	return fmt.Sprintf("stage(%d)", uint8(s))
}

func TestHiddenValuesStayOutAndEnumsArriveByName(t *testing.T) {
	frames, _ := serve(t)
	type account struct {
		Qty   int
		Key   string `json:"-"`
		token string
	}
	for _, c := range []struct {
		value any
		want  string
	}{
		{account{1, secret, secret}, ": Qty=1"},
		{struct {
			wrapperMasked
			Qty int
		}{wrapperMasked{secret}, 1}, ": Qty=1"},
		{[]any{textMasked(secret), pointerMasked{secret}, streamMasked{secret}, appendMasked(secret)}, "=[masked,masked,masked,masked]"},
		{map[textMasked]pointerMasked{secret: {secret}}, ": masked=masked"},
		{struct{ *pointerMasked }{&pointerMasked{secret}}, "=masked"},
		{[]any{stage(0), stage(1), stage(7), time.March}, "=[Open,Level2,7,March]"},
		{map[stage]int{0: 3}, ": Open=3"},
		{[]any{cents(1205), side("buy"), time.Second}, "=[1205,buy,1s]"},
	} {
		frame, err := frames.Keyframe(t.Context(), map[string]any{"v": c.value})
		if err != nil || !strings.HasSuffix(frame.Text, "\nv"+c.want+"\n") {
			t.Errorf("%T: want v%s, got %+v, %v", c.value, c.want, frame, err)
		}
	}
}

func TestWhatMayBeHiddenIsRefusedWithItsCure(t *testing.T) {
	frames, _ := serve(t)
	type admin struct {
		pointerMasked
		Token string
	}
	for cure, values := range map[string][]any{
		"give it a MarshalText": {
			logMasked(secret), loggedUser{"ann", secret}, printMasked(secret), formatMasked(secret), bytesMasked(secret),
			wrapperMasked{secret}, cardNumber(4111111111111234), salary(5), map[printMasked]int{secret: 1},
		},
		"only unexported fields: export some": {struct{ token string }{secret}},
		"give the field pointerMasked a name": {admin{Token: secret}},
	} {
		for _, value := range values {
			_, err := frames.Keyframe(t.Context(), map[string]any{"v": []any{value}})
			wantError(t, err, client.ErrState, cure)
			if text := fmt.Sprint(err); !strings.Contains(text, "state.v[0]: ") || strings.Contains(text, secret) {
				t.Errorf("%T: want the path and no value, got %s", value, text)
			}
		}
	}
}
