package providers

import (
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"github.com/shopspring/decimal"
)

func TestDecimalsArriveExactly(t *testing.T) {
	const digits = "-12345678901234567890.000000000000000000001"
	exact, _, err := apd.NewFromString(digits)
	must(t, err)
	frame, err := serve(t).Keyframe(t.Context(), map[string]any{
		"a": decimal.RequireFromString(digits), "b": exact, "c": *exact, "d": apd.Decimal{Form: apd.NaN}, "e": decimal.NullDecimal{},
		"f": decimal.NewNullDecimal(decimal.New(15, -1)),
	})
	must(t, err)
	if want := "\na=" + digits + "\nb=" + digits + "\nc=" + digits + "\nd=UNKNOWN\ne=null\nf=1.5\n"; !strings.HasSuffix(frame.Text, want) {
		t.Errorf("got %s", frame.Text)
	}
}
