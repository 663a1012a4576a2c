package traces

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const standardInput = "standard input"

// open opens a file, or standard input for "-", and says what to call it.
func open(path string) (file *os.File, name string, err error) {
	if path == "-" {
		return os.Stdin, standardInput, nil
	}
	file, err = os.Open(path)
	return file, path, err
}

// asUTF8 reads a file as UTF-8, whatever byte order mark it was saved with.
func asUTF8(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// ReadText returns all of a file, or of standard input for "-".
func ReadText(path string) ([]byte, error) {
	file, _, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(asUTF8(file))
}
