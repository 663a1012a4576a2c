package security

import (
	"bytes"
	"os"
	"slices"
	"sync/atomic"
)

// Reloaded is what some files last said. It compares their contents, so it follows a rewrite, a
// rename and the swapped symlink of a Kubernetes secret alike.
type Reloaded[T any] struct {
	paths   []string
	parse   parser[T]
	current atomic.Pointer[T]

	seen, tried reading
}

// parser is given the files, or the error from reading them. A value that it returns takes effect, even
// beside an error. With nil, the old value stays.
type parser[T any] func(contents [][]byte, unread error) (*T, error)

type reading struct {
	contents [][]byte
	err      error
}

func (r reading) equal(other reading) bool {
	return (r.err == nil) == (other.err == nil) && slices.EqualFunc(r.contents, other.contents, bytes.Equal)
}

// load reads and parses the files for the first time.
func load[T any](parse parser[T], paths ...string) (*Reloaded[T], error) {
	v := &Reloaded[T]{paths: paths, parse: parse}
	v.seen = v.read()
	return v, v.apply()
}

// Get returns the current value. It is safe for concurrent use.
func (v *Reloaded[T]) Get() *T { return v.current.Load() }

// Poll looks at the files once, and reports whether it tried new contents. It tries them only when
// two polls in a row agree, so as not to catch a writer halfway.
func (v *Reloaded[T]) Poll() (tried bool, err error) {
	previous := v.seen
	if v.seen = v.read(); !v.seen.equal(previous) || v.seen.equal(v.tried) {
		return false, nil
	}
	return true, v.apply()
}

func (v *Reloaded[T]) read() (r reading) {
	for _, path := range v.paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return reading{err: err}
		}
		r.contents = append(r.contents, bytes.TrimPrefix(content, []byte("\ufeff")))
	}
	return r
}

func (v *Reloaded[T]) apply() error {
	v.tried = v.seen
	value, err := v.parse(v.seen.contents, v.seen.err)
	if value != nil {
		v.current.Store(value)
	}
	return err
}
