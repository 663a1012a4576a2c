package advice

import (
	"regexp"
	"slices"
	"strings"
)

// secretForms are what a secret looks like. The last group that matches is its value. A form is tried only on text
// that has one of its clues, which is much quicker.
var secretForms = []struct {
	about string
	clues []string // in lower case
	form  *regexp.Regexp
}{
	{"a password in a URL", []string{"@"}, regexp.MustCompile(`://[^\s/:@]*:([^\s/@]+)@`)},
	{"a private key", []string{"private key"}, regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)},
	{"an authorization header", []string{"bearer ", "basic "}, regexp.MustCompile(`\bBearer ([\w.~+/-]{16,})|\bBasic ([A-Za-z0-9+/]{8,}=|[A-Za-z0-9+/]{20,})`)},
	{"a JSON web token", []string{".eyj"}, regexp.MustCompile(`\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.`)},
	{"an API key", []string{"sk-", "k_live_", "k_test_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "akia", "aiza"},
		regexp.MustCompile(`\b(?:sk-|[sr]k_(?:live|test)_|gh[pos]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza)([\w-]{16,})`)},
	{"a secret that is assigned in text", []string{"password", "passwd", "secret", "token", "key"},
		regexp.MustCompile(`(?i)(?:password|passwd|secret|(?:access|auth|api|[?&])[_-]?token|(?:api|secret|access)[_-]?key)(?:=["']?|"\s*:\s*")([^\s"'&=]{4,})`)},
	// In prose, only a value with a digit or a sign in it is told from the next word.
	{"a password on a page", []string{"password", "passphrase", "passcode"}, regexp.MustCompile(`(?i)` +
		`(?:textbox|input)[^\n:<>]{0,60}pass(?:word|phrase|code)[^\n:<>]{0,80}(?::[ \t]+| value=)["']?([^\s"']{4,})|` +
		`<input[^<>]*\svalue=["']([^"']{4,})["'][^<>]*type=["']?password|` +
		`pass(?:word|phrase|code)(?::| is:?)[ \t]+["']?(\pL{2,}[-\pL]*[\d@#$%^&*_+]\S*|[\d@#$%^&*]\S{5,})`)},
}

// placeholder is what stands where a secret would: a mask, a variable, or words for the reader.
var placeholder = regexp.MustCompile(`(?i)^([\pP\pS]*|[<{\[].*[>}\]].?|\$\{.*|\$\(.*|(?-i:\$[A-Z_]+)|password|.*(\byour[-_ ]|[-_]here\b|placeholder|redacted|xxxxx|\*\*\*\*|\.\.\.).*|<[a-z_-]+)$`)

// secretForm says what secret a text seems to hold, or returns "".
func secretForm(text string) string {
	lower := strings.ToLower(text)
	for _, f := range secretForms {
		if !slices.ContainsFunc(f.clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
			continue
		}
		for _, groups := range f.form.FindAllStringSubmatch(text, -1) {
			if groups = slices.DeleteFunc(groups, func(group string) bool { return group == "" }); !placeholder.MatchString(groups[len(groups)-1]) {
				return f.about
			}
		}
	}
	return ""
}
