package statejson

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Name writes one name of a dotted path, in quotes if it needs them.
func Name(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return Quote(name)
}

// fault is an error and its place, the innermost step first.
type fault struct {
	error
	path []string
}

// beneath adds a step, such as .note or [3], to the error's place.
func beneath(step string, err error) *fault {
	if f, ok := err.(*fault); ok { //nolint:errorlint // nothing wraps a fault
		return &fault{f.error, append(f.path, step)}
	}
	return &fault{err, []string{step}}
}

// describe writes the place as state.orders[3].note.
func describe(err error, hides bool) error {
	f, rest := beneath("state", err), ""
	if slices.Reverse(f.path); hides && len(f.path) > 2 {
		f.path, rest = f.path[:2], " (or beneath it)"
	}
	return fmt.Errorf("%.200s%s: %w", strings.Join(f.path, ""), rest, f.error)
}
