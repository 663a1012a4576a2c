package advice

import (
	"regexp"
	"slices"
	"strings"
)

// secretForms are what a secret looks like. A form is tried only on text that has one of its clues, which is much quicker.
var secretForms = []struct {
	about string
	clues []string // in lower case
	form  *regexp.Regexp
}{
	{"a password in a URL", []string{"@"}, regexp.MustCompile(`://[^\s/:@]*:[^\s/@]+@`)},
	{"a private key", []string{"private key"}, regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)},
	{"an authorization header", []string{"bearer ", "basic "}, regexp.MustCompile(`\bBearer [\w.~+/-]{16,}|\bBasic ([A-Za-z0-9+/]{8,}=|[A-Za-z0-9+/]{20,})`)},
	{"a JSON web token", []string{".eyj"}, regexp.MustCompile(`\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.`)},
	{"an API key", []string{"sk-", "k_live_", "k_test_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "akia", "aiza"},
		regexp.MustCompile(`\b(sk-|[sr]k_(live|test)_|gh[pos]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza)[\w-]{16,}`)},
	{"a secret that is assigned in text", []string{"password", "passwd", "secret", "token", "key"},
		regexp.MustCompile(`(?i)(password|passwd|secret|(access|auth|api|[?&])[_-]?token|(api|secret|access)[_-]?key)(=|"\s*:\s*")[^\s"&$<{*=]{4,}`)},
}

// forms remembers the forms of texts, since most come again at the next wake.
type forms map[string]string

// of says what secret a text seems to hold, or returns "".
func (f forms) of(text string) string {
	const most, shortest, longest = 1 << 13, 8, 1 << 10
	if len(text) < shortest {
		return ""
	}
	form, found := f[text]
	if !found {
		if form = secretForm(text); len(f) >= most {
			clear(f)
		}
		if len(text) <= longest {
			f[strings.Clone(text)] = form
		}
	}
	return form
}

func secretForm(text string) string {
	lower := strings.ToLower(text)
	for _, f := range secretForms {
		if slices.ContainsFunc(f.clues, func(clue string) bool { return strings.Contains(lower, clue) }) && f.form.MatchString(text) {
			return f.about
		}
	}
	return ""
}

// hexRuns gives each UUID or long hexadecimal number in a text.
func hexRuns(text string, use func(run string)) {
	const shortest = 16
	start, letters, digits := 0, 0, 0
	for i := 0; i <= len(text); i++ {
		switch {
		case i < len(text) && text[i] >= '0' && text[i] <= '9':
			digits++
		case i < len(text) && text[i]|0x20 >= 'a' && text[i]|0x20 <= 'f':
			letters++
		case i < len(text) && text[i] == '-':
		default:
			if letters > 0 && digits > 0 && letters+digits >= shortest {
				use(text[start:i])
			}
			start, letters, digits = i+1, 0, 0
		}
	}
}

// decimalsOf counts the digits after a number's point.
func decimalsOf(number string) int {
	_, fraction, _ := strings.Cut(number, ".")
	return len(fraction) - len(strings.TrimLeft(fraction, "0123456789"))
}
