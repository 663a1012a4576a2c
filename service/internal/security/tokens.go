package security

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// digest stands for a token, so that comparing takes the same time whatever its length.
type digest [sha256.Size]byte

// Tokens is a parsed tokens file.
type Tokens struct {
	names map[digest]string
	// Caps has every caller's name, with its most open streams.
	Caps map[string]int
}

// LoadTokens reads a file of lines of the form NAME TOKEN [MAX_STREAMS]. A caller with no cap of its
// own may have all of serverStreams if it is the only one, and otherwise half.
//
// A fault at the start is an error. Later, only the sound lines count, and a file that cannot be read
// has none, so that no fault keeps a withdrawn token alive.
func LoadTokens(path string, serverStreams int) (*Reloaded[Tokens], error) {
	tokens, err := load(func(contents [][]byte, unread error) (*Tokens, error) {
		if unread != nil {
			return &Tokens{}, unread
		}
		return parseTokens(path, string(contents[0]), serverStreams)
	}, path)
	// Emptying the file later is how the last token is withdrawn, but at the start it is a mistake.
	if err == nil && len(tokens.Get().names) == 0 {
		err = fmt.Errorf("%s: there is no token in it", path)
	}
	return tokens, err
}

// mostFaults bounds the error for a file that is not a tokens file at all.
const mostFaults = 20

// A byte-order mark starts a later line when two files have been joined.
var plainLines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")

// parseTokens returns the tokens of the sound lines, and an error that numbers the others.
func parseTokens(path, text string, serverStreams int) (*Tokens, error) {
	t := &Tokens{names: map[digest]string{}, Caps: map[string]int{}}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return t, fmt.Errorf("%s: it is UTF-16: save it as UTF-8", path)
	}
	var faults []error
	for i, line := range strings.Split(plainLines.Replace(text), "\n") {
		fields := strings.Fields(line)
		if comment := slices.IndexFunc(fields, func(f string) bool { return f[0] == '#' }); comment >= 0 {
			fields = fields[:comment]
		}
		if len(fields) == 0 {
			continue
		}
		if err := t.add(fields); err != nil && len(faults) < mostFaults {
			faults = append(faults, fmt.Errorf("%s:%d: %w", path, i+1, err))
		}
	}
	maps.DeleteFunc(t.names, func(_ digest, name string) bool { return name == disputed })
	// A bad line may be another caller's, whose share must not pass to the one that is left.
	if len(t.Caps) > 1 || len(faults) > 0 {
		serverStreams = (serverStreams + 1) / 2
	}
	for name, most := range t.Caps {
		if most == 0 {
			t.Caps[name] = serverStreams
		}
	}
	return t, errors.Join(faults...)
}

// disputed marks a token that the file gives to two names, and so to neither. It is no valid name.
const disputed = "?"

var (
	validName  = regexp.MustCompile(`^[\pL\pN._@:/-]{1,64}$`)
	validToken = regexp.MustCompile(`^[!-~]+$`)
	// Names go into logs and open metrics, so a line with its fields swapped would publish the token.
	likeAToken = regexp.MustCompile(`^[[:xdigit:]]{32,}$`)
	// Deleting only the token from a line would otherwise make its MAX_STREAMS the token.
	likeACap = regexp.MustCompile(`^\d{1,7}$`)
)

// add quotes nothing in its errors, since any field of a mistyped line could be a token.
func (t *Tokens) add(fields []string) error {
	if len(fields) < 2 || len(fields) > 3 {
		return errors.New("expected NAME TOKEN [MAX_STREAMS]")
	}
	name, token := fields[0], digest(sha256.Sum256([]byte(fields[1])))
	most := t.Caps[name]
	switch {
	case !validName.MatchString(name):
		return errors.New("a name is up to 64 letters, digits and . _ @ : / -")
	case likeAToken.MatchString(name):
		return errors.New("the name looks like a token: expected NAME TOKEN [MAX_STREAMS]")
	case !validToken.MatchString(fields[1]):
		return errors.New("a token must be printable ASCII, to fit in a header")
	case likeACap.MatchString(fields[1]):
		return errors.New("the token looks like MAX_STREAMS: expected NAME TOKEN [MAX_STREAMS]")
	case t.names[token] == name:
		return errors.New("an earlier line has the same name and token")
	case t.names[token] != "":
		t.names[token] = disputed
		return errors.New("an earlier line has the same token under another name, so neither counts")
	case len(fields) == 3:
		given, err := strconv.Atoi(fields[2])
		if err != nil || given < 1 {
			return errors.New("MAX_STREAMS must be a whole number above 0")
		}
		if most != 0 && most != given {
			return errors.New("an earlier line gives this name another MAX_STREAMS")
		}
		most = given
	}
	t.names[token], t.Caps[name] = name, most
	return nil
}

// nameOf returns the token's owner, or "". It compares with every token, each in constant time.
func (t *Tokens) nameOf(token digest) (found string) {
	for known, name := range t.names {
		if subtle.ConstantTimeCompare(known[:], token[:]) == 1 {
			found = name
		}
	}
	return found
}
