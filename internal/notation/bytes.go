package notation

import (
	"fmt"
	"regexp"
	"unicode/utf8"
)

var firstHalf = regexp.MustCompile(`^\\u[dD][89abAB]\w\w$`)

// EscapeBrokenBytes writes each byte of JSON that is not UTF-8 as Python does in a file name: \udc80 to
// \udcff. Straight after the first half of a surrogate pair that would spell another character, so it is an error.
func EscapeBrokenBytes(json string) (string, error) {
	if utf8.ValidString(json) {
		return json, nil
	}
	var escaped []byte
	for at, escape := 0, 0; at < len(json); {
		r, size := utf8.DecodeRuneInString(json[at:])
		if r == '\\' && at+1 < len(json) {
			size, escape = 2, at // what follows a backslash is for the decoder to judge
		}
		switch {
		case r != utf8.RuneError || size > 1:
			escaped = append(escaped, json[at:at+size]...)
		case at-escape == len(`\ud800`) && firstHalf.MatchString(json[escape:at]):
			return "", fmt.Errorf("broken JSON at byte %d: half of a surrogate pair is followed by a byte that is not UTF-8", at)
		default:
			escaped = AppendEscape(escaped, 0xdc00+rune(json[at]))
		}
		at += size
	}
	return string(escaped), nil
}
