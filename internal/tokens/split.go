package tokens

import (
	"unicode"
	"unicode/utf8"
)

// A cut is safe if both vocabularies' patterns split there, and each side is matched alone as it is
// in the whole. Counts then add up exactly.

type class uint8

const (
	other   class = iota // punctuation and symbols
	letter               // of any script
	digit                // ASCII
	numeral              // of any other script
	joiner               // may carry a word on: a combining mark, or the apostrophe of "it's"
	whiteSpace
)

var asciiClasses = func() (table [utf8.RuneSelf]class) {
	for c := range table {
		table[c] = classify(rune(c))
	}
	return table
}()

func classify(r rune) class {
	switch {
	case '0' <= r && r <= '9':
		return digit
	case unicode.IsLetter(r):
		return letter
	case unicode.IsNumber(r):
		return numeral
	case r == '\'' || unicode.IsMark(r):
		return joiner
	case unicode.IsSpace(r):
		return whiteSpace
	}
	return other
}

func firstClass(text []byte) (_ class, size int) {
	if text[0] < utf8.RuneSelf {
		return asciiClasses[text[0]], 1
	}
	r, size := utf8.DecodeRune(text)
	return classify(r), size
}

func startsWithInk(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	first, _ := firstClass(text)
	return first != whiteSpace
}

// startsAfresh reports whether it is safe to cut between a newline and text. A token can run on
// over blank lines, and in o200k over a slash.
func startsAfresh(text []byte) bool {
	indent := 0
	for indent < len(text) && text[indent] == ' ' {
		indent++
	}
	return startsWithInk(text[indent:]) && text[0] != '/'
}

func isSign(c byte) bool { return '!' <= c && c <= '~' && asciiClasses[c] == other }

func leadingDigits(text []byte) (n int) {
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return n
}

// pieceEnd returns the first safe cut in text.
func pieceEnd(text []byte) int {
	// Two or more signs, of which the first may be a space, are matched apart from a word after them.
	signs := 0
	for signs < len(text) && (isSign(text[signs]) || signs == 0 && text[0] == ' ') {
		signs++
	}
	if signs > 1 && signs < len(text) && text[signs] < utf8.RuneSelf && asciiClasses[text[signs]] == letter {
		return signs
	}
	before, end := firstClass(text)
	for end < len(text) {
		next, size := firstClass(text[end:])
		switch {
		case before == letter:
			if next != letter && next != joiner {
				return end
			}
		case before == digit || before == numeral:
			if next != digit && next != numeral {
				return end
			}
		case next == digit || next == numeral:
			// The last of several spaces is a token of its own only if something follows it.
			if before != whiteSpace || end == 1 {
				return end
			}
		case text[end] == ' ' && startsWithInk(text[end+1:]):
			return end
		}
		before, end = next, end+size
	}
	return end
}
