package statejson

import (
	"encoding/base64"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

func writeScalar(out *output, v reflect.Value) error {
	switch {
	case v.Kind() == reflect.String:
		return out.string(v.String())
	case v.CanFloat():
		return out.float(v.Float(), v.Type().Bits())
	case v.CanInt():
		out.text = strconv.AppendInt(out.text, v.Int(), 10)
	case v.CanUint():
		out.text = strconv.AppendUint(out.text, v.Uint(), 10)
	default:
		out.text = strconv.AppendBool(out.text, v.Bool())
	}
	return nil
}

func writeBytes(out *output, v reflect.Value) error {
	return out.string(base64.StdEncoding.EncodeToString(v.Bytes()))
}

func (out *output) string(text string) error {
	out.text = appendQuoted(out.text, text)
	return nil
}

// float writes as the server writes the floats of the typed kernel.
func (out *output) float(f float64, bits int) error {
	switch {
	case math.IsNaN(f):
		return out.string(Unknown)
	case math.IsInf(f, 1):
		return out.string("Infinity")
	case math.IsInf(f, -1):
		return out.string("-Infinity")
	case f == 0:
		return out.literal("0")
	case math.Abs(f) >= 1e-9 && math.Abs(f) < 1e21:
		out.text = strconv.AppendFloat(out.text, f, 'f', -1, bits)
	default:
		out.text = strconv.AppendFloat(out.text, f, 'e', -1, bits)
	}
	return nil
}

var (
	enumName  = regexp.MustCompile(`^(\D+|\pL[\pL\d_]*)$`)
	nonDigits = regexp.MustCompile(`\D+`)
)

func isPrintable(t reflect.Type) bool { return has[fmt.Stringer](t) || has[fmt.Formatter](t) }

func mayHide(t reflect.Type, method string) error {
	return fmt.Errorf("the %s method of %s may hide a secret: give it a MarshalText or MarshalJSON method, or tag the field `json:\"-\"`", method, t)
}

// printableWriter takes values with a String method, which may name them, dress them up or mask them.
// The value itself is sent only if the method shows it too.
func printableWriter(plain writer) writer {
	return func(out *output, v reflect.Value) error {
		printed, shown := fmt.Sprint(pointerTo(v)), true
		switch {
		case (v.CanInt() || v.CanUint()) && enumName.MatchString(printed):
			return out.string(printed)
		case v.CanInt():
			shown = hasDigitsOf(printed, v.Int())
		case v.CanUint():
			shown = hasDigitsOf(printed, v.Uint())
		case v.CanFloat():
			shown = strings.ContainsAny(printed, "0123456789") || math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)
		case v.Kind() == reflect.String:
			shown = showsText(printed, v.String())
		case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
			shown = strings.Contains(printed, string(v.Bytes()))
		}
		if !shown && !v.IsZero() {
			return mayHide(v.Type(), "String")
		}
		return plain(out, v)
	}
}

func showsText(printed, text string) bool {
	return strings.Contains(strings.ToLower(printed), strings.ToLower(text))
}

func hasDigitsOf(printed string, integer any) bool {
	return strings.Contains(nonDigits.ReplaceAllString(printed, ""), strings.TrimPrefix(fmt.Sprint(integer), "-"))
}
