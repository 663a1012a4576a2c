package statejson

import (
	"cmp"
	"encoding"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var quotedNumber = regexp.MustCompile(`^"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?"$`)

// verbatim lets half of a surrogate pair, or an invalid byte, through in JSON text. The json package takes
// all of those for one character when it compares keys, so duplicates are left for the server to refuse.
var verbatim = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

func hasMarshaler(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[json.MarshalerTo](t) || has[encoding.TextMarshaler](t) || has[encoding.TextAppender](t)
}

func hasOwnForm(t reflect.Type) bool {
	return hasMarshaler(t) && !borrowsMarshaler(t) || t == reflect.TypeFor[time.Duration]() || t == reflect.TypeFor[stdjson.Number]()
}

// ownFormWriter writes a type that has a written form of its own. Decimal types write NaN as "NaN".
func ownFormWriter(t reflect.Type) writer {
	isNumber := isNumberType(t)
	return func(out *output, v reflect.Value) error {
		pointer := pointerTo(v)
		switch value := pointer.(type) {
		case *time.Duration:
			return out.string(value.String())
		case *stdjson.Number:
			if literal := jsontext.Value(*value); literal.Kind() == '0' && literal.IsValid() {
				return out.literal(string(*value))
			}
			return errors.New("the json.Number is not a number")
		case *big.Float:
			if value.IsInf() || value.Sign() == 0 {
				special, _ := value.Float64()
				return out.float(special, 64)
			}
			if exponent := value.MantExp(nil); max(exponent, -exponent) > 200 { // about 60 decimal digits
				return out.literal(value.Text('e', -1))
			}
			return out.literal(value.Text('f', -1))
		case *big.Rat:
			if digits, exact := value.FloatPrec(); exact {
				return out.literal(value.FloatString(digits))
			}
		}
		text, err := marshalOwn(pointer)
		switch {
		case err != nil && errors.As(err, new(*jsontext.SyntacticError)):
			return fmt.Errorf("%s gave broken JSON, a duplicate key or invalid UTF-8", t)
		case err != nil:
			return &marshalError{t, err}
		case string(text) == `"NaN"`:
			return out.string(Unknown)
		case isNumber && quotedNumber.Match(text):
			text = text[1 : len(text)-1]
		}
		out.text = append(out.text, text...)
		return nil
	}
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
	return appendQuoted(nil, string(text)), err
}

// isNumberType reports whether t is a decimal or a big integer, or wraps one as a nullable decimal does.
// They all have a Sign method, which an id or a version does not.
func isNumberType(t reflect.Type) bool {
	return has[interface{ Sign() int }](t) || t.Kind() == reflect.Struct && t.NumField() > 0 && isNumberType(t.Field(0).Type)
}
