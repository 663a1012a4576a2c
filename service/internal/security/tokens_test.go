package security

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// reload loads a file that has the token s3cret-old, lets change alter it, and polls until that is seen.
func reload(t *testing.T, change func(path string) error) (*Tokens, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(path, []byte("desk s3cret-old"), 0o600); err != nil {
		t.Fatal(err)
	}
	tokens, err := LoadTokens(path, 10)
	if err == nil {
		err = change(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	_, _ = tokens.Poll()
	_, err = tokens.Poll()
	return tokens.Get(), err
}

func TestOnlySoundLinesCountAfterAReload(t *testing.T) {
	for name, test := range map[string]struct{ file, admits, badLines string }{
		"bad lines":            {"s3cret-old\na s3cret-a\nb s3cret-b many\nc s3cret-c", "a c", "1 3"},
		"a spoilt line":        {"desk s3cret-old revoked\na s3cret-a", "a", "1"},
		"emptied":              {"", "", ""},
		"only a token deleted": {"desk 5000\na s3cret-a", "a", "1"},
		"a repeated line":      {"a s3cret-a\na s3cret-a", "a", "2"},
		"a repeated token":     {"a s3cret-a\nb s3cret-a\na s3cret-a\nc s3cret-c", "c", "2 3"},
		"two caps for a name":  {"a s3cret-a 1\na s3cret-b 9", "a", "2"},
		"CRLF and marks":       {"\ufeffa s3cret-a\r\n\r\n\ufeffb s3cret-b\r\nbad\r\n", "a b", "4"},
		"CR":                   {"# callers\ra s3cret-a\rb s3cret-b", "a b", ""},
	} {
		tokens, err := reload(t, func(path string) error { return os.WriteFile(path, []byte(test.file), 0o600) })
		var admits, badLines []string
		for _, token := range []string{"s3cret-old", "5000", "s3cret-a", "s3cret-b", "s3cret-c"} {
			if caller := tokens.nameOf(sha256.Sum256([]byte(token))); caller != "" {
				admits = append(admits, caller)
			}
		}
		message := fmt.Sprint(err)
		for _, found := range regexp.MustCompile(`tokens:(\d+):`).FindAllStringSubmatch(message, -1) {
			badLines = append(badLines, found[1])
		}
		if strings.Join(admits, " ") != test.admits || strings.Join(badLines, " ") != test.badLines || strings.Contains(message, "s3cret") {
			t.Errorf("%s: admits %q, with the error %v", name, admits, err)
		}
	}
}

func TestAFileThatCannotBeReadAdmitsNobody(t *testing.T) {
	for want, change := range map[string]func(string) error{
		"no such file": os.Remove,
		"UTF-16":       func(path string) error { return os.WriteFile(path, []byte("\xff\xfea\x00 \x00b\x00"), 0o600) },
	} {
		if tokens, err := reload(t, change); len(tokens.names) > 0 || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d tokens and the error %v, want none and %s", len(tokens.names), err, want)
		}
	}
}

func TestABadLineDoesNotRaiseAnotherCallersCap(t *testing.T) {
	if tokens, _ := parseTokens("tokens", "a s3cret-a\nb", 10); tokens.Caps["a"] != 5 {
		t.Errorf("the cap is %d", tokens.Caps["a"])
	}
}
