// Package traces reads the files that framectl takes: JSON values, one after another.
package traces

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"golang.org/x/text/transform"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// Duplicate keys are left for the service to refuse, as it names them by anchor. Half of a surrogate
// pair, or a byte that is not UTF-8, is part of the state.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

var (
	errCutOff    = errors.New("the JSON that starts here is cut off")
	errEmpty     = errors.New("is empty")
	errNotQuoted = errors.New("it is not quoted here, since it may be redacted")
)

const whiteSpace = " \t\r\n"

// stump is white space, after at most the start of NaN, of Infinity or of an escape.
var stump = regexp.MustCompile(`^(Na?|I[nfit]*|\\(u\w{0,3})?)?\s*$`)

// Values reads JSON values from a file, however they are laid out in it, and whether or not it is gzipped.
type Values struct {
	file    *os.File
	name    string
	text    io.Reader
	decoder *jsontext.Decoder
	lines   lineCounter
	line    int  // on which the last value began
	redacts bool // so errors quote nothing
}

// OpenValues opens a file, or standard input for "-".
func OpenValues(path string) (*Values, error) { return openValues(path, transform.Nop) }

func openValues(path string, mend transform.Transformer) (*Values, error) {
	file, name, err := open(path)
	if err != nil {
		return nil, err
	}
	v, buffered := &Values{file: file, name: name}, bufio.NewReader(file)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if content, err = gzip.NewReader(buffered); err != nil {
			v.Close()
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	v.text = io.TeeReader(transform.NewReader(asUTF8(content), mend), &v.lines)
	v.decoder = jsontext.NewDecoder(v.text, lenient...)
	return v, nil
}

// Next returns the next value, which is valid until the next call, or io.EOF after the last.
func (v *Values) Next() ([]byte, error) {
	value, err := v.decoder.ReadValue()
	syntax, broken := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), broken && v.endsAt(syntax.ByteOffset):
		unread := v.decoder.UnreadBuffer()
		v.line = v.lines.lineAt(v.decoder.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, whiteSpace))))
		return nil, v.Errorf("%w", errCutOff)
	case broken:
		v.line = v.lines.lineAt(syntax.ByteOffset)
		return nil, v.Errorf("broken JSON: %w", v.quoting(syntax.Err))
	case errors.Is(err, io.EOF) && v.line == 0:
		return nil, fmt.Errorf("%s %w", v.name, errEmpty)
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	case err != nil:
		return nil, fmt.Errorf("%s: %w", v.name, err)
	}
	v.line = v.lines.lineAt(v.decoder.InputOffset() - int64(len(value)))
	if utf8.Valid(value) {
		return value, nil
	}
	escaped, err := notation.EscapeBrokenBytes(string(value)) // a request can carry only UTF-8
	if err != nil {
		return nil, v.Errorf("%w", err)
	}
	return []byte(escaped), nil
}

// endsAt reports whether the file has only a stump from an offset on, as when a line break follows a cut.
func (v *Values) endsAt(offset int64) bool {
	const mostSpace = 4096
	unread, at := v.decoder.UnreadBuffer(), offset-v.decoder.InputOffset()
	if at < 0 || at > int64(len(unread)) || !stump.Match(unread[at:]) {
		return false
	}
	rest, err := io.ReadAll(io.LimitReader(v.text, mostSpace))
	return err == nil && len(rest) < mostSpace && len(bytes.Trim(rest, whiteSpace)) == 0
}

// quoting passes on a parser's error, which may quote the text, unless something is to be redacted.
func (v *Values) quoting(err error) error {
	if v.redacts {
		return errNotQuoted
	}
	return err
}

// Errorf returns an error that names the place of the last value.
func (v *Values) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", v.name, v.line, fmt.Errorf(format, args...))
}

// Close closes the file.
func (v *Values) Close() { _ = v.file.Close() }
