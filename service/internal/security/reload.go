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

	seen, tried [][]byte // nil if a file could not be read
}

// parser is given the files, or the error from reading them. A value that it returns takes effect, even
// beside an error. With nil, the old value stays.
type parser[T any] func(contents [][]byte, unread error) (*T, error)

// load reads and parses the files for the first time.
func load[T any](parse parser[T], paths ...string) (*Reloaded[T], error) {
	v := &Reloaded[T]{paths: paths, parse: parse}
	return v, v.apply(v.read())
}

// Get returns the current value. It is safe for concurrent use.
func (v *Reloaded[T]) Get() *T { return v.current.Load() }

// Poll looks at the files once, and reports whether it tried new contents. It tries them only when
// two polls in a row agree, so as not to catch a writer halfway. With no files, v may be nil.
func (v *Reloaded[T]) Poll() (tried bool, err error) {
	if v == nil {
		return false, nil
	}
	previous := v.seen
	if unread := v.read(); slices.EqualFunc(v.seen, previous, bytes.Equal) && !slices.EqualFunc(v.seen, v.tried, bytes.Equal) {
		return true, v.apply(unread)
	}
	return false, nil
}

func (v *Reloaded[T]) read() error {
	v.seen = nil
	for _, path := range v.paths {
		content, err := os.ReadFile(path)
		if err != nil {
			v.seen = nil
			return err
		}
		v.seen = append(v.seen, bytes.TrimPrefix(content, []byte("\ufeff")))
	}
	return nil
}

func (v *Reloaded[T]) apply(unread error) error {
	v.tried = v.seen
	value, err := v.parse(v.seen, unread)
	if value != nil {
		v.current.Store(value)
	}
	return err
}
