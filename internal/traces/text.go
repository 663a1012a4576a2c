package traces

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text is a file that reads as UTF-8, whatever byte order mark it was saved with.
type Text struct {
	io.Reader
	Name string
	file *os.File
	size int64
}

// OpenText opens a file, or standard input for "-".
func OpenText(path string) (*Text, error) {
	t := &Text{Name: path, file: os.Stdin}
	if path == "-" {
		t.Name = "standard input"
	} else {
		var err error
		if t.file, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	if info, err := t.file.Stat(); err == nil && info.Mode().IsRegular() {
		t.size = info.Size()
	}
	t.Reader = transform.NewReader(t.file, unicode.BOMOverride(transform.Nop))
	return t, nil
}

// Close closes the file.
func (t *Text) Close() { _ = t.file.Close() }

// ReadText returns all of a file, or of standard input for "-".
func ReadText(path string) ([]byte, error) {
	text, err := OpenText(path)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return io.ReadAll(text)
}
