package traces

import (
	"fmt"
	"unicode/utf8"
)

// EscapeBrokenBytes returns JSON with each byte that is not UTF-8 written as \udc80 to \udcff, which
// is how a frame shows it. A request can carry only UTF-8.
func EscapeBrokenBytes(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	var escaped []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			escaped = fmt.Appendf(escaped, `\udc%02x`, text[0])
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return escaped
}
