package guards

import (
	"strconv"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// scanner walks a frame's text. Its first failure moves it to the end, which stops every loop, so
// callers need not check after each step.
type scanner struct {
	text  string
	pos   int
	guard Guard // the one that a failure is charged to
	// detach copies what is kept, so that one long-lived cell does not pin a whole delta in memory.
	detach bool
	err    error
}

func (s *scanner) fail(problem string) {
	if s.err == nil {
		s.err = &Error{s.guard, lineAt(s.text, min(s.pos, len(s.text)-1)), problem}
	}
	s.pos = len(s.text)
}

func (s *scanner) rest() string { return s.text[s.pos:] }

// peek returns the next byte, or a newline at the end.
func (s *scanner) peek() byte {
	if s.pos == len(s.text) {
		return '\n'
	}
	return s.text[s.pos]
}

func (s *scanner) skip(literal string) bool {
	if s.pos == len(s.text) || s.text[s.pos] != literal[0] || len(literal) > 1 && !strings.HasPrefix(s.rest(), literal) {
		return false
	}
	s.pos += len(literal)
	return true
}

func (s *scanner) expect(literal string) {
	if !s.skip(literal) {
		s.fail("expected " + strconv.Quote(literal))
	}
}

// line moves into the next line if it is indented by exactly this much.
func (s *scanner) line(indent int) bool {
	end := s.pos
	for end < len(s.text) && s.text[end] == ' ' {
		end++
	}
	if end-s.pos != indent || end == len(s.text) || s.text[end] == '\n' {
		return false
	}
	s.pos = end
	return true
}

func (s *scanner) restOfLine() string {
	line, _, _ := strings.Cut(s.rest(), "\n")
	s.pos += len(line)
	return line
}

// Which bare words a byte ends.
const (
	endsValue = 1 << iota
	endsName
)

var wordEnds = func() (table [256]uint8) {
	for c := range byte(' ') {
		table[c] = endsValue | endsName
	}
	for _, c := range ` =,[]{}()"` {
		table[c] = endsValue | endsName
	}
	table['.'] = endsName
	return table
}()

// word returns the next quoted or bare word, as it is written.
func (s *scanner) word(ends uint8) string {
	rest, size := s.rest(), 0
	if s.peek() == '"' {
		size = notation.QuotedLen(rest)
	} else {
		for size < len(rest) && wordEnds[rest[size]]&ends == 0 {
			size++
		}
		if size > 0 && rest[size-1] == ':' {
			size--
		}
	}
	if size == 0 {
		s.fail("expected a name or a value")
	}
	s.pos += size
	return rest[:size]
}

func (s *scanner) name() string { return s.word(endsName) }

func (s *scanner) keep(word string) string {
	if s.detach {
		return strings.Clone(word)
	}
	return word
}

// tooDeep fails the frame if it nests further than any kernel can.
func (s *scanner) tooDeep(depth int) bool {
	if depth > notation.MaxDepth+1 {
		s.fail("nested too deeply")
	}
	return s.err != nil
}

// atLabel reports whether words that end in a colon are next, and not a table's values that start so.
func (s *scanner) atLabel(label string) bool { return s.at(label, " ") || s.at(label, "\n") }

// skipBefore moves past literal, if next follows it.
func (s *scanner) skipBefore(literal, next string) bool {
	return s.at(literal, next) && s.skip(literal)
}

func (s *scanner) at(literal, next string) bool {
	return s.peek() == literal[0] && strings.HasPrefix(s.rest(), literal) && strings.HasPrefix(s.rest()[len(literal):], next)
}
