package kernel

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Anchor is the path of a node: its names, as they are written, from the section down.
type Anchor []string

// anyName matches every name in the anchor of a list in Shape's keys.
const anyName = "*"

func (a Anchor) String() string { return strings.Join(a, ".") }

// ParseAnchor reads a dotted path. Each name is bare or a JSON string, and needless quotes are dropped.
func ParseAnchor(s string) (Anchor, error) { return parseAnchor(s, false) }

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
		key, err := jsontext.AppendUnquote(nil, s[:end])
		if err != nil {
			return "", "", errors.New("malformed anchor: a quoted name must be a JSON string")
		}
		return Name(string(key)), s[end:], nil
	}
	key, _, _ := strings.Cut(s, ".")
	switch {
	case wildcards && key == anyName:
		return anyName, s[len(key):], nil
	case !isBare(key, inName):
		return "", "", errors.New("malformed anchor: a name is empty, or needs double quotes")
	}
	return Name(key), s[len(key):], nil
}
