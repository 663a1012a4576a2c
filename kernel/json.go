package kernel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// arraySection is the name under which a top-level array is shown.
const arraySection = "items"

// FromJSON builds the kernel of one JSON object or array. The kernel shares memory with state.
func (b *Builder) FromJSON(state string, shape *Shape, limits Limits) (*notation.Node, error) {
	state, err := notation.EscapeBrokenBytes(strings.TrimPrefix(state, "\ufeff"))
	if err != nil {
		return nil, &InputError{Problem: err.Error()}
	}
	b.text = append(b.text[:0], state...)
	b.input = *bytes.NewBuffer(b.text)
	b.decoder.Reset(&b.input, decoding...)
	b.Start(shape, limits)
	kind := b.decoder.PeekKind()
	switch kind {
	case '{':
		b.readMembers(state, '}')
	case '[':
		b.readValue(state, arraySection)
	default:
		b.readLiteral(state, "")
		b.Fail("", "the state must be a JSON object or array")
	}
	if end := b.offset(); b.err == nil && strings.TrimLeft(state[end:], " \n\r\t") != "" {
		b.Fail("", fmt.Sprintf("broken JSON: more text follows the state, which ends at byte %d", end))
	}
	root, err := b.Finish()
	if err == nil && kind == '[' {
		root.Text = notation.WholeList + root.Text
	}
	return root, err
}

// Sorting an object finds its duplicate keys at no cost, so the decoder need not. The only invalid
// text left is an escape for half of a surrogate pair, which is kept.
var decoding = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (b *Builder) offset() int { return int(b.decoder.InputOffset()) }

// peek returns the first byte of the next token. It is quicker than PeekKind, and the decoder still
// judges the signs that it passes.
func (b *Builder) peek(state string) byte {
	for at := b.offset(); at < len(state); at++ {
		if c := state[at]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
	return 0
}

func (b *Builder) readValue(state, name string) {
	switch b.peek(state) {
	case '{':
		b.Open(name, notation.Object)
		b.readMembers(state, '}')
		b.Close()
	case '[':
		b.Open(name, notation.List)
		b.readMembers(state, ']')
		b.Close()
	case '"':
		if literal := b.readLiteral(state, name); strings.Contains(literal, `\`) {
			b.AddString(name, notation.Unquote(literal))
		} else {
			b.Add(name, notation.StringOfJSON(literal))
		}
	default:
		b.Add(name, b.readLiteral(state, name))
	}
}

func (b *Builder) readMembers(state string, closer byte) {
	b.readDelimiter()
	for b.err == nil && b.peek(state) != closer {
		name := ""
		if closer == '}' {
			name = notation.NameOfJSON(b.readLiteral(state, ""))
		}
		b.readValue(state, name)
	}
	b.readDelimiter()
}

func (b *Builder) readDelimiter() {
	if _, err := b.decoder.ReadToken(); err != nil {
		b.failSyntax("", err)
	}
}

// readLiteral returns the next scalar exactly as state spells it.
func (b *Builder) readLiteral(state, name string) string {
	literal, err := b.decoder.ReadValue()
	if err != nil {
		b.failSyntax(name, err)
		return `""`
	}
	end := b.offset()
	return state[end-len(literal) : end]
}

func (b *Builder) failSyntax(name string, err error) {
	offset := b.decoder.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, syntax.Err
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("there is no value")
	}
	if b.shape.has[redacts] {
		err = errors.New("it is not quoted here, since it may be redacted")
	}
	b.Fail(name, fmt.Sprintf("broken JSON at byte %d: %v", offset, err))
}
