package statejson

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// EscapeInvalid writes each byte that is not UTF-8 as Python does in a file name: \udc80 to \udcff.
func EscapeInvalid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string(appendEscaped(nil, text, func(dst []byte, valid string) []byte { return append(dst, valid...) }))
}

// Quote writes text as a JSON string, with the escapes of EscapeInvalid.
func Quote(text string) string { return string(appendQuoted(nil, text)) }

func appendQuoted(dst []byte, text string) []byte {
	if quoted, err := jsontext.AppendQuote(dst, text); err == nil {
		return quoted
	}
	quoted := appendEscaped(append(dst, '"'), text, func(dst []byte, valid string) []byte {
		part, _ := jsontext.AppendQuote(nil, valid) // only invalid UTF-8 fails
		return append(dst, part[1:len(part)-1]...)
	})
	return append(quoted, '"')
}

// appendEscaped appends an escape for each invalid byte, and leaves the text between them to appendValid.
func appendEscaped(dst []byte, text string, appendValid func([]byte, string) []byte) []byte {
	start := 0
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			dst = fmt.Appendf(appendValid(dst, text[start:i]), `\udc%02x`, text[i])
			start = i + 1
		}
	}
	return appendValid(dst, text[start:])
}
