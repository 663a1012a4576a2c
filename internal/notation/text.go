package notation

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// The words that stand for a missing value.
const (
	Unknown = "UNKNOWN" // could not be read
	None    = "none"    // known to be empty
	Absent  = "absent"  // a restated anchor that the kernel does not have
)

// String returns a string value as it is written.
func String(s string) string {
	if isBareValue(s) {
		return s
	}
	return quote(s)
}

// Name returns a key or a row id as it is written.
func Name(key string) string {
	if isBareName(key) {
		return key
	}
	return quote(key)
}

// Number returns the shortest text that reads back as f, with no exponent for everyday sizes.
func Number(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return Unknown
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size < 1e15 && f == math.Trunc(f):
		return strconv.FormatInt(int64(f), 10)
	case size < 1e-9 || size >= 1e21:
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// HasControl reports whether written text has an escaped line break or control character.
func HasControl(written string) bool {
	for {
		_, rest, found := strings.Cut(written, `\`)
		if !found || rest == "" {
			return false
		}
		if rest[0] != '"' && rest[0] != '\\' {
			return true
		}
		written = rest[1:]
	}
}

func isBareValue(s string) bool {
	switch s {
	case "true", "false", "null", Absent, "KERNEL":
		return false
	}
	return isBare(s, inValue)
}

func isBareName(s string) bool {
	switch s {
	case "true", "false", "null", Absent, "KERNEL", Unknown, None, "added", "removed", "moved", "replaced":
		return false
	}
	return isBare(s, inName)
}

// Where an ASCII character may stand without quotes.
const (
	inValue = 1 << iota
	inName
)

var bareASCII = func() (table [256]uint8) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+:/@%$#" {
		table[c] = inValue | inName
	}
	table['.'] = inValue
	return table
}()

func isBare(s string, where uint8) bool {
	for i := 0; i < len(s); i++ {
		if bareASCII[s[i]]&where != 0 {
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && unicode.IsMark(r); !inWord || isHidden(r) {
			return false
		}
		i += size - 1
	}
	return s != "" && s[len(s)-1] != ':'
}

// isHidden reports whether r breaks a line, steers the display or cannot be seen.
func isHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	const emojiStyle = '\ufe0f'
	return r != emojiStyle && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func needsEscape(r rune) bool { return r == '"' || r == '\\' || isHidden(r) }

// quote writes s as a JSON string in which every hidden character is escaped.
func quote(s string) string {
	quoted := append(make([]byte, 0, len(s)+8), '"')
	for _, r := range s {
		if needsEscape(r) {
			quoted = AppendEscape(quoted, r)
		} else {
			quoted = utf8.AppendRune(quoted, r)
		}
	}
	return string(append(quoted, '"'))
}

// AppendEscape appends r as a JSON escape.
func AppendEscape(dst []byte, r rune) []byte {
	if i := strings.IndexRune("\"\\\n\r\t", r); i >= 0 {
		return append(dst, '\\', `"\nrt`[i])
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		dst = fmt.Appendf(dst, `\u%04x`, unit)
	}
	return dst
}

// IsLineBreak reports whether any common reader of text would start a new line after r.
func IsLineBreak(r rune) bool {
	return '\n' <= r && r <= '\r' || 0x1c <= r && r <= 0x1e || r == 0x85 || r == '\u2028' || r == '\u2029'
}

// QuotedLen returns the length of the quoted text that starts s, or 0 if it does not end on its line.
func QuotedLen(s string) int {
	for i := 1; i < len(s) && s[i] != '\n'; i++ {
		switch {
		case s[i] == '"':
			return i + 1
		case s[i] == '\\' && i+1 < len(s) && s[i+1] != '\n':
			i++
		}
	}
	return 0
}

// StringOfJSON is String for a valid JSON string.
func StringOfJSON(literal string) string { return rewrite(literal, isBareValue) }

// NameOfJSON is Name for a valid JSON string.
func NameOfJSON(literal string) string { return rewrite(literal, isBareName) }

// rewrite turns a valid JSON string into written form, without copying it unless it has escapes.
func rewrite(literal string, bare func(string) bool) string {
	content := literal[1 : len(literal)-1]
	if bare(content) {
		return content
	}
	if !strings.ContainsFunc(content, needsEscape) {
		return literal
	}
	if content = Unquote(literal); bare(content) {
		return content
	}
	return quote(content)
}

// Unquote returns the text that a written name or scalar stands for.
func Unquote(written string) string {
	if !strings.HasPrefix(written, `"`) {
		return written
	}
	text, _ := jsontext.AppendUnquote(nil, written) // written text is valid JSON
	return string(text)
}
