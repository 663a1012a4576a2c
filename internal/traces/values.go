// Package traces reads the files that framectl takes: JSON values, one after another.
package traces

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json/jsontext"
)

// Duplicate keys are left for the service to refuse, as it names them by anchor. Half of a surrogate
// pair, or a byte that is not UTF-8, is part of the state.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// Values reads JSON values from a file, however they are laid out in it.
type Values struct {
	file    *os.File
	name    string
	size    int64 // 0 unless it is a regular file
	decoder *jsontext.Decoder
	lines   lineCounter
	line    int // on which the last value began
}

// OpenValues opens a file, or standard input for "-".
func OpenValues(path string) (*Values, error) {
	file, name, err := open(path)
	if err != nil {
		return nil, err
	}
	v := &Values{file: file, name: name}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		v.size = info.Size()
	}
	v.decoder = jsontext.NewDecoder(io.TeeReader(asUTF8(file), &v.lines), lenient...)
	return v, nil
}

// Next returns the next value, which is valid until the next call, or io.EOF after the last.
func (v *Values) Next() ([]byte, error) {
	value, err := v.decoder.ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		v.line = v.lines.lineAt(syntax.ByteOffset)
		return nil, v.Errorf("broken JSON: %w", syntax.Err)
	}
	if errors.Is(err, io.EOF) && v.line == 0 {
		return nil, fmt.Errorf("%s is empty", v.name)
	}
	if err != nil {
		return nil, err
	}
	v.line = v.lines.lineAt(v.decoder.InputOffset() - int64(len(value)))
	return EscapeBrokenBytes(value), nil
}

// Errorf returns an error that names the place of the last value.
func (v *Values) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", v.name, v.line, fmt.Errorf(format, args...))
}

// Name returns the file's path, or says that it is standard input.
func (v *Values) Name() string { return v.name }

// Progress returns how many bytes have been read, and the file's size, or 0 if it has none.
func (v *Values) Progress() (read, size int64) { return v.decoder.InputOffset(), v.size }

// Close closes the file.
func (v *Values) Close() { _ = v.file.Close() }
