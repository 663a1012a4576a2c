package notation

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The scalars that are not JSON's own.
const (
	Unknown = "UNKNOWN" // could not be read
	None    = "none"    // a part of the typed kernel that is known to be empty
	Absent  = "absent"  // a restated anchor that the kernel surely lacks
	Present = "present" // a restated anchor that is there, and has no value of its own to show
)

// The scalars that stand for what the caller has had cut. No string is written like them.
const (
	Redacted = "<redacted>"
	Omitted  = "<omitted>" // a container whose members are all left out, or a declared section that is
)

// An empty array or object is a scalar.
const (
	EmptyList   = "[]"
	EmptyObject = "{}"
)

// String returns a string value as it is written on one line.
func String(s string) string {
	if isBareValue(s) {
		return s
	}
	return Quote(s)
}

// Name returns a key or a row id as it is written.
func Name(key string) string {
	if isBareName(key) {
		return key
	}
	return Quote(key)
}

// StringOfJSON is String for a valid JSON string with no backslash. It copies only if it has to.
func StringOfJSON(literal string) string {
	content := literal[1 : len(literal)-1]
	switch {
	case isBareValue(content):
		return content
	case hasHidden(content):
		return Quote(content)
	}
	return literal
}

// NameOfJSON is Name for a valid JSON string.
func NameOfJSON(literal string) string {
	if content := literal[1 : len(literal)-1]; isBareName(content) {
		return content
	} else if !strings.Contains(content, `\`) && !hasHidden(content) {
		return literal
	}
	return Name(Unquote(literal))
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

// ReadsAsNumber reports whether s is digits with, at most, a sign, a point and an exponent.
func ReadsAsNumber(s string) bool {
	at := 0
	skip := func(a, b byte) bool {
		found := at < len(s) && (s[at] == a || s[at] == b)
		if found {
			at++
		}
		return found
	}
	digits := func() int {
		n := digitRun(s[at:])
		at += n
		return n
	}
	skip('+', '-')
	count := digits()
	if skip('.', '.') {
		count += digits()
	}
	if count > 0 && skip('e', 'E') {
		skip('+', '-')
		count = digits()
	}
	return count > 0 && at == len(s)
}

func isBareValue(s string) bool {
	switch s {
	case "true", "false", "null", None, Absent, Present, "KERNEL", "-", "Infinity", "-Infinity", "NaN":
		return false
	}
	return isBare(s, inValue) && (s[0] > '9' || !ReadsAsNumber(s))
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
		if inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && unicode.IsMark(r); !inWord || isHidden(0, r) {
			return false
		}
		i += size - 1
	}
	return s != "" && !strings.HasSuffix(s, ":")
}
