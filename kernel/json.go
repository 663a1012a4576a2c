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
	return b.FromJSONAfter(&Outline{}, nil, state, shape, limits)
}

// FromJSONAfter returns what FromJSON does, but reads only the members whose text is not in an earlier
// state. The others are shared with kernel, which must equal that state's and is never written to.
func (b *Builder) FromJSONAfter(earlier *Outline, kernel *notation.Node, state string, shape *Shape, limits Limits) (*notation.Node, error) {
	state, err := notation.EscapeBrokenBytes(strings.TrimPrefix(state, "\ufeff"))
	if err != nil {
		return nil, &InputError{Problem: err.Error()}
	}
	b.text = append(b.text[:0], state...)
	if kernel != nil && earlier.canGuide(state, shape, limits) {
		b.earlier = *earlier
		root, err := b.readState(state, kernel, shape, limits)
		// Whatever the error, it is for a reading of the whole state to confirm and to word.
		if b.earlier = (Outline{}); err == nil {
			return root, nil
		}
	}
	return b.readState(state, nil, shape, limits)
}

func (b *Builder) readState(state string, earlier *notation.Node, shape *Shape, limits Limits) (*notation.Node, error) {
	b.Start(shape, limits)
	b.outline.state = state
	b.seek(0)
	kind, whole := b.decoder.PeekKind(), b.beginSpan(skipSpace(state, 0))
	end := 0
	switch {
	case earlier != nil:
		end = b.rereadState(earlier, kind)
	case kind == '{':
		b.readMembers(state, '}')
	case kind == '[':
		b.readValue(state, arraySection)
	default:
		b.readLiteral(state, "")
		b.Fail("", "the state must be a JSON object or array")
	}
	if earlier == nil {
		end = b.offset()
	}
	if b.err == nil && skipSpace(state, end) < len(state) {
		b.Fail("", fmt.Sprintf("broken JSON: more text follows the state, which ends at byte %d", end))
	}
	root, err := b.Finish()
	if b.endSpan(whole, end); err == nil && kind == '[' {
		root.Text = notation.WholeList + root.Text
	}
	return root, err
}

// Sorting an object finds its duplicate keys at no cost, so the decoder need not. The only invalid
// text left is an escape for half of a surrogate pair, which is kept.
var decoding = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// seek makes the decoder read the value at an offset.
func (b *Builder) seek(offset int) {
	b.base, b.input = offset, *bytes.NewBuffer(b.text[offset:])
	b.decoder.Reset(&b.input, decoding...)
}

func (b *Builder) offset() int { return b.base + int(b.decoder.InputOffset()) }

func skipSpace(state string, at int) int {
	for at < len(state) && (state[at] == ' ' || state[at] == '\n' || state[at] == '\r' || state[at] == '\t') {
		at++
	}
	return at
}

func (b *Builder) readValue(state, name string) {
	switch b.decoder.PeekKind() {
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

func (b *Builder) readMembers(state string, closer jsontext.Kind) {
	b.readDelimiter()
	for b.err == nil && b.decoder.PeekKind() != closer {
		start := skipSpace(state, b.offset())
		if start < len(state) && state[start] == ',' {
			start = skipSpace(state, start+1)
		}
		member, name := b.beginSpan(start), ""
		if closer == '}' {
			name = notation.NameOfJSON(b.readLiteral(state, ""))
		}
		b.readValue(state, name)
		b.endSpan(member, b.offset())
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
