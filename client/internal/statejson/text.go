package statejson

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// EscapeInvalid writes each byte that is not UTF-8 as Python does in a file name: \udc80 to \udcff.
func EscapeInvalid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var escaped []byte
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			escaped = fmt.Appendf(escaped, `\udc%02x`, text[i])
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return string(escaped)
}

// Quote writes text as a JSON string, with the escapes of EscapeInvalid.
func Quote(text string) string { return string(appendQuoted(nil, text)) }

func appendQuoted(dst []byte, text string) []byte {
	if quoted, err := jsontext.AppendQuote(dst, text); err == nil {
		return quoted
	}
	// The library would replace the invalid bytes. The backslashes of their escapes must not be escaped in turn.
	return append(dst, `"`+EscapeInvalid(special.ReplaceAllStringFunc(text, escapeSpecial))+`"`...)
}

var special = regexp.MustCompile(`["\\\x00-\x1f]`)

func escapeSpecial(character string) string { return strings.TrimSuffix(Quote(character)[1:], `"`) }
