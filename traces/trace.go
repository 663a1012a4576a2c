package traces

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Trace reads a file of turns, or a folder of such files, as requests.
type Trace struct {
	// Path is that of a file or a folder, or "-" for standard input.
	Path string
	// Requests says that the trace has whole requests as protojson, and not JSON states.
	Requests bool
	// Warnings is what a user should know about how the trace has been read.
	Warnings []string

	values     Values // the open file
	done, size int64  // bytes of the files before it, and of all
	turns      int
	cutOff     error
}

// Each passes on every turn, with the options in force: the trace's latest, overridden by what is set in the given ones.
func (t *Trace) Each(given *pb.Options, use func(*pb.FrameStreamRequest) error) error {
	t.values.redacts = len(given.GetRedact()) > 0
	inForce := given
	return t.read(func(request *pb.FrameStreamRequest) error {
		if own := request.GetOptions(); own != nil {
			inForce = Override(own, given)
		}
		request.Options = inForce
		return use(request)
	})
}

// ReadAll returns every turn of a trace as it stands. One that is cut off is an error.
func ReadAll(path string, requests bool) (turns []*pb.FrameStreamRequest, err error) {
	t := Trace{Path: path, Requests: requests}
	err = t.read(func(request *pb.FrameStreamRequest) error {
		turns = append(turns, request)
		return nil
	})
	return turns, errors.Join(err, t.cutOff)
}

func (t *Trace) read(use func(*pb.FrameStreamRequest) error) error {
	paths, others, err := filesOf(t.Path)
	if len(others) > 0 {
		t.warn("%s: left out %d that are not named as JSON files, such as %q", t.Path, len(others), others[0])
	}
	for _, path := range paths {
		t.size += sizeOf(path)
	}
	hint := ""
	for i := 0; i < len(paths) && err == nil; i++ {
		t.values = Values{Path: paths[i], text: lineReader{isPython: !t.Requests}, redacts: t.values.redacts}
		err = t.values.Each(func(value jsontext.Value) error {
			if t.turns++; t.Requests {
				return t.useRequest(value, use)
			} else if t.turns == 1 {
				hint = arrayHint(value)
			}
			return use(&pb.FrameStreamRequest{State: &pb.FrameStreamRequest_StateJson{StateJson: string(value)}})
		})
		// A writer that was stopped leaves the end cut off, and the turns before it stand.
		if t.done += sizeOf(paths[i]); i == len(paths)-1 && t.turns > 0 && (errors.Is(err, errCutOff) || errors.Is(err, errEmpty)) {
			t.warn("%v, so the trace ends with turn %d", err, t.turns)
			t.cutOff, err = err, nil
		}
	}
	if t.turns == 1 && hint != "" {
		t.warn("%s %s", Name(t.Path), hint)
	}
	return err
}

func (t *Trace) useRequest(value jsontext.Value, use func(*pb.FrameStreamRequest) error) error {
	if value.Kind() == '[' {
		return t.values.Errorf("not a request: %w", ErrArray)
	}
	// This goes by the text, since a request that does not parse has no options to look at.
	t.values.redacts = t.values.redacts || bytes.Contains(value, []byte(`"redact"`))
	request := &pb.FrameStreamRequest{}
	if err := parseRequest(value, request); err != nil {
		return t.values.Errorf("not a request: %w", t.values.quoting(err))
	}
	return use(request)
}

func (t *Trace) warn(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

// AtTurn adds the place of the last turn to an error.
func (t *Trace) AtTurn(err error) error { return t.values.Errorf("turn %d: %w", t.turns, err) }

// Progress returns how many bytes have been read, and the trace's size, or 0 if it has none.
func (t *Trace) Progress() (read, size int64) {
	offset, _ := t.values.file.Seek(0, io.SeekCurrent) // 0 in a pipe
	return t.done + offset, t.size
}

func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}
