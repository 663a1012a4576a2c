package notation

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Anchor is the path of a node: its names, as they are written, from the section down.
type Anchor []string

// In a pattern, AnyName matches any one member, named or not, and AnyDepth any number of them.
const (
	AnyName  = "*"
	AnyDepth = "**"
)

func (a Anchor) String() string { return strings.Join(a, ".") }

// ParseAnchor reads a dotted path. Each name is bare or a JSON string, and needless quotes are dropped.
func ParseAnchor(s string) (Anchor, error) { return parseAnchor(s, false) }

// ParsePattern is ParseAnchor for a path that may have AnyName and AnyDepth in it.
func ParsePattern(s string) (Anchor, error) { return parseAnchor(s, true) }

func parseAnchor(s string, wildcards bool) (Anchor, error) {
	var anchor Anchor
	for {
		name, rest, err := cutName(s, wildcards)
		if err != nil {
			return nil, err
		}
		anchor = append(anchor, name)
		if rest == "" {
			return anchor, nil
		}
		if rest[0] != '.' {
			return nil, errors.New("malformed anchor: a dot must follow a quoted name")
		}
		s = rest[1:]
	}
}

func cutName(s string, wildcards bool) (name, rest string, err error) {
	if strings.HasPrefix(s, `"`) {
		end := QuotedLen(s)
		if !jsontext.Value(s[:end]).IsValid(jsontext.AllowInvalidUTF8(true)) {
			return "", "", errors.New("malformed anchor: a quoted name must be a JSON string")
		}
		return NameOfJSON(s[:end]), s[end:], nil
	}
	key, _, _ := strings.Cut(s, ".")
	switch {
	case wildcards && (key == AnyName || key == AnyDepth):
		return key, s[len(key):], nil
	case !isBare(key, inName):
		return "", "", errors.New("malformed anchor: a name is empty, or needs double quotes")
	}
	return Name(key), s[len(key):], nil
}

// Shorten cuts the middle out of a long anchor, since a status has to fit in a header.
func Shorten(s string) string {
	const keep = 120
	if len(s) <= 2*keep {
		return s
	}
	return strings.ToValidUTF8(s[:keep]+"…"+s[len(s)-keep:], "")
}
