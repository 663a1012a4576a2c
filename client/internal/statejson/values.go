package statejson

import (
	"cmp"
	"encoding"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	enumName     = regexp.MustCompile(`^(\D+|\pL[\pL\d_]*)$`)
	nonDigits    = regexp.MustCompile(`\D+`)
	quotedNumber = regexp.MustCompile(`^"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?"$`)
)

func writerFor(t reflect.Type) writer {
	switch {
	case hasMarshaler(t) && !borrowsMarshaler(t) || t == reflect.TypeFor[time.Duration]() || t == reflect.TypeFor[stdjson.Number]():
		return writeOwnForm
	case has[slog.LogValuer](t):
		return refuse(mayHide(t, "LogValue"))
	case t.Kind() == reflect.Struct:
		return structWriter(t)
	case t.Kind() == reflect.Pointer:
		return refusePointerCycle
	case isPrintable(t):
		return writePrintable
	}
	return writePlain
}

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

func hasMarshaler(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[json.MarshalerTo](t) || has[encoding.TextMarshaler](t) || has[encoding.TextAppender](t)
}

func isPrintable(t reflect.Type) bool { return has[fmt.Stringer](t) || has[fmt.Formatter](t) }

func refuse(err error) writer { return func(*jsontext.Encoder, reflect.Value) error { return err } }

func mayHide(t reflect.Type, method string) error {
	return fmt.Errorf("the %s method of %s may hide a secret: give it a MarshalText or MarshalJSON method, or tag the field `json:\"-\"`", method, t)
}

// refusePointerCycle finds a cycle with no object or list in it, on which the json package overflows the stack.
func refusePointerCycle(_ *jsontext.Encoder, v reflect.Value) error {
	for range maxDepth {
		if v = v.Elem(); v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface {
			return errors.ErrUnsupported
		}
	}
	return errors.New("encountered a cycle")
}

// writePlain writes floats as the server writes those of the typed kernel.
func writePlain(out *jsontext.Encoder, v reflect.Value) error {
	if v.Kind() == reflect.String {
		return writeString(out, v.String())
	}
	if !v.CanFloat() {
		return errors.ErrUnsupported
	}
	switch f := v.Float(); {
	case math.IsNaN(f):
		return out.WriteToken(jsontext.String(Unknown))
	case math.IsInf(f, 0):
		return out.WriteToken(jsontext.Float(f)) // "Infinity" or "-Infinity"
	case f == 0:
		return out.WriteToken(jsontext.Int(0))
	case math.Abs(f) >= 1e-9 && math.Abs(f) < 1e21:
		return out.WriteValue(strconv.AppendFloat(out.AvailableBuffer(), f, 'f', -1, v.Type().Bits()))
	}
	return out.WriteValue(strconv.AppendFloat(out.AvailableBuffer(), v.Float(), 'e', -1, v.Type().Bits()))
}

// writePrintable takes a value with a String method, which may name it, dress it up or mask it.
// The value itself is sent only if the method shows it too.
func writePrintable(out *jsontext.Encoder, v reflect.Value) error {
	printed, shown := fmt.Sprint(v.Addr().Interface()), true
	switch {
	case (v.CanInt() || v.CanUint()) && enumName.MatchString(printed):
		return writeString(out, printed)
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
	return writePlain(out, v)
}

func showsText(printed, text string) bool {
	return strings.Contains(strings.ToLower(printed), strings.ToLower(text))
}

func hasDigitsOf(printed string, integer any) bool {
	return strings.Contains(nonDigits.ReplaceAllString(printed, ""), strings.TrimPrefix(fmt.Sprint(integer), "-"))
}

// writeOwnForm writes a type that has a written form of its own. Decimal types write NaN as "NaN".
func writeOwnForm(out *jsontext.Encoder, v reflect.Value) error {
	switch value := v.Addr().Interface().(type) {
	case *time.Duration:
		return out.WriteToken(jsontext.String(value.String()))
	case *stdjson.Number:
		if literal := jsontext.Value(*value); literal.Kind() == '0' && literal.IsValid() {
			return out.WriteValue(literal)
		}
		return errors.New("the json.Number is not a number")
	case *big.Float:
		if value.IsInf() || value.Sign() == 0 {
			special, _ := value.Float64()
			return writePlain(out, reflect.ValueOf(special))
		}
		if exponent := value.MantExp(nil); max(exponent, -exponent) > 200 { // about 60 decimal digits
			return out.WriteValue(value.Append(nil, 'e', -1))
		}
		return out.WriteValue(value.Append(nil, 'f', -1))
	case *big.Rat:
		if digits, exact := value.FloatPrec(); exact {
			return out.WriteValue([]byte(value.FloatString(digits)))
		}
	}
	text, err := marshalOwn(v.Addr().Interface())
	switch {
	case errors.As(err, new(*jsontext.SyntacticError)):
		return fmt.Errorf("%s gave broken JSON, a duplicate key or invalid UTF-8", v.Type())
	case errors.Is(err, errors.ErrUnsupported): // passed on, it would ask for the fields to be written
		return fmt.Errorf("%s has no JSON form", v.Type())
	case err != nil:
		return &marshalError{v.Type(), err}
	case string(text) == `"NaN"`:
		return out.WriteToken(jsontext.String(Unknown))
	case isNumberType(v.Type()) && quotedNumber.Match(text) && !wantsKey(out):
		text = text[1 : len(text)-1]
	}
	return out.WriteValue(text)
}

// marshalError keeps a marshal method's message, which may quote the value, out of logs. errors.Is and As still find it.
type marshalError struct {
	of    reflect.Type
	cause error
}

func (e *marshalError) Error() string { return fmt.Sprintf("the marshal method of %s failed", e.of) }

func (e *marshalError) Unwrap() error { return e.cause }

// marshalOwn calls the marshal method that the json package would choose, and keeps its invalid bytes.
func marshalOwn(value any) (text []byte, err error) {
	switch value := value.(type) {
	case json.MarshalerTo: // under verbatim, the strings that it writes as tokens would lose those bytes in silence
		text, err = json.Marshal(value)
		return text, cmp.Or(errors.Unwrap(err), err)
	case json.Marshaler:
		text, err = json.Marshal(value, verbatim)
		return text, cmp.Or(errors.Unwrap(err), err)
	case encoding.TextAppender:
		text, err = value.AppendText(nil)
	case encoding.TextMarshaler:
		text, err = value.MarshalText()
	}
	return []byte(Quote(string(text))), err
}

// isNumberType reports whether t is a decimal or a big integer, or wraps one as a nullable decimal does.
// They all have a Sign method, which an id or a version does not.
func isNumberType(t reflect.Type) bool {
	return has[interface{ Sign() int }](t) || t.Kind() == reflect.Struct && t.NumField() > 0 && isNumberType(t.Field(0).Type)
}

func wantsKey(out *jsontext.Encoder) bool {
	kind, written := out.StackIndex(out.StackDepth())
	return kind == '{' && written%2 == 0
}
