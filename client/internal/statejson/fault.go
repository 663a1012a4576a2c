package statejson

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

type step struct {
	name    string
	isIndex bool
}

// fault is an error and its place, the innermost step first.
type fault struct {
	error
	path []step
}

func beneath(at step, err error) error {
	f := faultOf(err)
	f.path = append(f.path, at)
	return f
}

func faultOf(err error) *fault {
	if f, ok := err.(*fault); ok { //nolint:errorlint // only beneath makes one, and nothing wraps it
		return f
	}
	return &fault{error: err}
}

// describe writes the place as state.orders[3].note. It stops at a hidden one, whose keys may be secrets.
func describe(err error, hidden []string) error {
	f := faultOf(err)
	slices.Reverse(f.path)
	shown, rest := len(f.path), ""
	var section []step
	if shown > 0 && f.path[0].isIndex {
		section = []step{{name: "items"}} // as patterns call a state that is a list
	}
	for _, pattern := range hidden {
		length := shortestMatch(patternStep.FindAllString(pattern, -1), slices.Concat(section, f.path)) - len(section)
		if length < shown {
			shown, rest = max(length, 0), " (or beneath it)"
		}
	}
	var place strings.Builder
	for _, at := range f.path[:shown] {
		if at.isIndex {
			place.WriteString("[" + at.name + "]")
		} else if quoted := strconv.Quote(at.name); len(quoted) != len(at.name)+2 || at.name == "" || strings.ContainsAny(at.name, ". ") {
			place.WriteString("." + quoted)
		} else {
			place.WriteString("." + at.name)
		}
	}
	return fmt.Errorf("state%.200s%s: %w", place.String(), rest, f.error)
}

var patternStep = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^.]+`)

// shortestMatch returns how many steps of path a pattern may match, or all of them if it cannot.
// The server alone knows the names of a list's rows, so any name may match an index.
func shortestMatch(pattern []string, path []step) int {
	reached := make([]bool, len(pattern)+1) // by how much of the pattern has matched
	reached[0] = true
	for length, at := range path {
		next := make([]bool, len(reached))
		for i, name := range pattern {
			switch {
			case !reached[i]:
			case name == "**":
				reached[i+1], next[i] = true, true
			case name == "*" || at.isIndex || unquote(name) == unquote(Quote(at.name)):
				next[i+1] = true
			}
		}
		if reached[len(pattern)] {
			return length
		}
		reached = next
	}
	return len(path)
}

// unquote reads a JSON string, and leaves any other text alone.
func unquote(text string) string {
	if !strings.HasPrefix(text, `"`) {
		return text
	}
	plain, _ := jsontext.AppendUnquote(nil, text) // the escape of an invalid byte becomes U+FFFD
	return string(plain)
}
