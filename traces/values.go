// Package traces reads the files that framectl takes: JSON values, one after another.
package traces

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Duplicate keys are left for the service to refuse, as it names them by anchor. Half of a surrogate
// pair, or a byte that is not UTF-8, is part of the state.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

var (
	errCutOff = errors.New("the JSON that starts here is cut off")
	errEmpty  = errors.New("is empty")
)

const whiteSpace = " \t\r\n"

// Values reads the JSON values of a file, however they are laid out in it, and whether or not it is gzipped.
type Values struct {
	// Path is the file's, or "-" for standard input.
	Path string

	file    *os.File
	text    lineReader
	line    int  // on which the last value began
	redacts bool // so errors quote nothing
}

// Each passes on every value, in UTF-8, and stops at the first error.
func (v *Values) Each(use func(jsontext.Value) error) (err error) {
	if v.file, err = open(v.Path); err != nil {
		return err
	}
	defer func() { _ = v.file.Close() }()
	buffered := bufio.NewReader(v.file)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if content, err = gzip.NewReader(buffered); err != nil {
			return fmt.Errorf("%s: %w", Name(v.Path), err)
		}
	}
	v.text.lines = bufio.NewScanner(asUTF8(content))
	v.text.lines.Buffer(nil, math.MaxInt)
	for decoder := jsontext.NewDecoder(&v.text, lenient...); ; {
		value, err := decoder.ReadValue()
		if err != nil {
			return v.explain(decoder, err)
		}
		v.line = v.text.lineOf(decoder.UnreadBuffer()) - bytes.Count(value, []byte("\n"))
		escaped, err := notation.EscapeBrokenBytes(string(value))
		if err != nil {
			return v.Errorf("%w", err)
		}
		if err := use(jsontext.Value(escaped)); err != nil {
			return err
		}
	}
}

// explain says why a decoder has stopped. It returns nil at the end of a sound file.
func (v *Values) explain(decoder *jsontext.Decoder, err error) error {
	unread := decoder.UnreadBuffer()
	switch syntax, broken := errors.AsType[*jsontext.SyntacticError](err); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		v.line = v.text.lineOf(bytes.TrimLeft(unread, whiteSpace))
		return v.Errorf("%w", errCutOff)
	case broken:
		v.line = v.text.lineOf(unread[min(max(syntax.ByteOffset-decoder.InputOffset(), 0), int64(len(unread))):])
		return v.Errorf("broken JSON: %w", v.quoting(syntax.Err))
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("%s: %w", Name(v.Path), err)
	case v.line == 0:
		return fmt.Errorf("%s %w", Name(v.Path), errEmpty)
	}
	return nil
}

// quoting passes on a parser's error, which may quote the text, unless something is to be redacted.
func (v *Values) quoting(err error) error {
	if v.redacts {
		return errors.New("it is not quoted here, since it may be redacted")
	}
	return err
}

// Errorf returns an error that names the place of the last value.
func (v *Values) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", Name(v.Path), v.line, fmt.Errorf(format, args...))
}
