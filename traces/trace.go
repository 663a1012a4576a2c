package traces

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/transform"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Trace reads a file of wakes, or a folder of such files, as requests.
type Trace struct {
	// Redacts says that some of the state is secret, so that errors quote none of it. A request that redacts sets it too.
	Redacts bool

	name       string
	requests   bool
	values     *Values  // the open file
	ahead      []string // the paths of the files after it
	skipped    []string // what else the folder has
	done, size int64    // bytes of the files before it, and of all
	wakes      int
	arrayHint  string // about the first wake
	cutOff     error
}

// Open opens JSON states, or with requests set, whole requests as protojson. The path is that of a
// file or a folder, or "-" for standard input.
func Open(path string, requests bool) (*Trace, error) {
	t := &Trace{name: path, requests: requests, ahead: []string{path}}
	if info, err := os.Stat(path); path == "-" {
		t.name = standardInput
	} else if err == nil && info.IsDir() {
		if t.ahead, t.skipped, err = snapshotsIn(path); err != nil {
			return nil, err
		}
	}
	for _, path := range t.ahead {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			t.size += info.Size()
		}
	}
	return t, t.openNext()
}

func (t *Trace) openNext() error {
	var mend transform.Transformer = &nonFiniteQuoter{}
	if t.requests {
		mend = transform.Nop // protojson has its own spelling
	}
	values, err := openValues(t.ahead[0], mend)
	if err == nil {
		t.values, t.ahead = values, t.ahead[1:]
	}
	return err
}

// next returns the next value of any file. A writer that was stopped leaves the end cut off, and the wakes before it stand.
func (t *Trace) next() ([]byte, error) {
	for t.cutOff == nil {
		t.values.redacts = t.Redacts
		value, err := t.values.Next()
		switch last := len(t.ahead) == 0; {
		case last && t.wakes > 0 && (errors.Is(err, errCutOff) || errors.Is(err, errEmpty)):
			t.cutOff = err
		case last || !errors.Is(err, io.EOF):
			return value, err
		default:
			t.done, _ = t.Progress()
			t.Close()
			if err := t.openNext(); err != nil {
				return nil, err
			}
		}
	}
	return nil, io.EOF
}

// NextRequest returns the next wake, or io.EOF after the last.
func (t *Trace) NextRequest() (*pb.FrameStreamRequest, error) {
	value, err := t.next()
	if err != nil {
		return nil, err
	}
	if t.wakes++; t.wakes == 1 {
		t.arrayHint = arrayHint(value)
	}
	request := &pb.FrameStreamRequest{}
	if !t.requests {
		request.State = &pb.FrameStreamRequest_StateJson{StateJson: string(value)}
		return request, nil
	}
	if err := NotAnArray(value); err != nil {
		return nil, t.Errorf("not a request: %w", err)
	}
	// This goes by the text, since a request that does not parse has no options to look at.
	t.Redacts = t.Redacts || bytes.Contains(value, []byte(`"redact"`))
	t.values.redacts = t.Redacts
	if err := parseRequest(value, request); err != nil {
		return nil, t.Errorf("not a request: %w", t.values.quoting(err))
	}
	return request, nil
}

// Warnings returns what a user should know about how the trace has been read.
func (t *Trace) Warnings() (warnings []string) {
	if len(t.skipped) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: left out %d that are not named as JSON files, such as %q", t.name, len(t.skipped), t.skipped[0]))
	}
	if t.wakes == 1 && t.arrayHint != "" && !t.requests {
		warnings = append(warnings, t.name+" "+t.arrayHint)
	}
	if t.cutOff != nil {
		warnings = append(warnings, fmt.Sprintf("%v, so the trace ends with wake %d", t.cutOff, t.wakes))
	}
	return warnings
}

// Errorf returns an error that names the place of the last wake.
func (t *Trace) Errorf(format string, args ...any) error { return t.values.Errorf(format, args...) }

// Name returns the trace's path, or says that it is standard input.
func (t *Trace) Name() string { return t.name }

// Progress returns how many bytes have been read, and the trace's size, or 0 if it has none.
func (t *Trace) Progress() (read, size int64) {
	offset, _ := t.values.file.Seek(0, io.SeekCurrent) // 0 in a pipe
	return t.done + offset, t.size
}

// Close closes the open file.
func (t *Trace) Close() { t.values.Close() }

// ReadAll returns every wake of a trace, as Open reads it. One that is cut off is an error.
func ReadAll(path string, requests bool) (wakes []*pb.FrameStreamRequest, err error) {
	t, err := Open(path, requests)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	for {
		wake, err := t.NextRequest()
		if errors.Is(err, io.EOF) {
			return wakes, t.cutOff
		}
		if err != nil {
			return nil, err
		}
		wakes = append(wakes, wake)
	}
}
