package notation

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON can hold half of a surrogate pair, such as half an emoji, and UTF-8 cannot. Unquoted text keeps
// such a half in the three bytes that UTF-8 would give it, and Quote turns it back into an escape.

func firstRune(s string) (r rune, size int) {
	if len(s) > 2 && s[0] == 0xed && s[1] >= 0xa0 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.DecodeRuneInString(s)
}

// isHidden reports whether r, after the given character, breaks a line, steers the display or cannot
// be seen.
func isHidden(before, r rune) bool {
	const emojiStyle, nonJoiner, joiner = '\ufe0f', '\u200c', '\u200d'
	switch {
	case r < utf8.RuneSelf:
		return r < ' ' || r == 0x7f
	case r == nonJoiner || r == joiner:
		// They are spelling in Persian and in Indian scripts, and they build emoji.
		return before < '\u0600' || !unicode.In(before, unicode.L, unicode.M, unicode.S)
	}
	return r != emojiStyle && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Cs, unicode.Zl, unicode.Zp,
		unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// hasHidden reports whether s has a hidden character other than a tab.
func hasHidden(s string) bool {
	// Most text is printable ASCII, which is passed eight bytes at a time.
	const ones = 0x0101010101010101
	for ; len(s) >= 8; s = s[8:] {
		eight := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		if (eight|(eight-' '*ones)|(eight+ones))&(0x80*ones) != 0 {
			break
		}
	}
	var before rune
	for i := 0; i < len(s); i++ {
		if c := s[i]; c-' ' < 0x7f-' ' || c == '\t' {
			before = 0
			continue
		}
		r, size := firstRune(s[i:])
		if isHidden(before, r) {
			return true
		}
		before, i = r, i+size-1
	}
	return false
}

// Quote writes s as a JSON string in which every hidden character is escaped.
func Quote(s string) string {
	quoted := append(make([]byte, 0, len(s)+8), '"')
	for before := rune(0); s != ""; {
		r, size := firstRune(s)
		if r == '"' || r == '\\' || isHidden(before, r) {
			quoted = AppendEscape(quoted, r)
		} else {
			quoted = utf8.AppendRune(quoted, r)
		}
		before, s = r, s[size:]
	}
	return string(append(quoted, '"'))
}

// AppendEscape appends r as a JSON escape.
func AppendEscape(dst []byte, r rune) []byte {
	if i := strings.IndexRune("\"\\\n\r\t", r); i >= 0 {
		return append(dst, '\\', `"\nrt`[i])
	}
	if high, low := utf16.EncodeRune(r); r > 0xffff {
		return fmt.Appendf(dst, `\u%04x\u%04x`, high, low)
	}
	return fmt.Appendf(dst, `\u%04x`, r)
}

// Unquote returns the text that a written name or scalar stands for.
func Unquote(written string) string {
	if len(written) < 2 || written[0] != '"' {
		return written
	}
	content := written[1 : len(written)-1]
	if !strings.Contains(content, `\`) {
		return content
	}
	var text strings.Builder
	for text.Grow(len(content)); ; {
		at := strings.IndexByte(content, '\\')
		if at < 0 || at+1 == len(content) {
			text.WriteString(content)
			return text.String()
		}
		text.WriteString(content[:at])
		r, isCode := codeAt(content[at:])
		if !isCode {
			text.WriteByte(cmp.Or(controls[content[at+1]], content[at+1]))
			content = content[at+2:]
			continue
		}
		content = content[at+len(`\u0000`):]
		if low, _ := codeAt(content); utf16.DecodeRune(r, low) != utf8.RuneError {
			r, content = utf16.DecodeRune(r, low), content[len(`\u0000`):]
		}
		if utf16.IsSurrogate(r) {
			text.Write([]byte{0xed, 0x80 | byte(r>>6&0x3f), 0x80 | byte(r&0x3f)})
		} else {
			text.WriteRune(r)
		}
	}
}

var controls = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codeAt reads an escape such as \u00e9, if one starts s.
func codeAt(s string) (_ rune, found bool) {
	if len(s) < len(`\u0000`) || s[:2] != `\u` {
		return 0, false
	}
	code, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(code), err == nil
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
