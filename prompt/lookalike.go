package prompt

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// The parts of the look-alike rule. The words allow for full-width,
// Cyrillic and Greek twins of their letters, and breaks and symbols for their JSON escapes.
const (
	lineEnds      = `\n-\r\x{1c}-\x{1e}\x{85}\x{2028}\x{2029}`
	letters       = `A-Za-z\x{c0}-\x{2ff}\x{370}-\x{167f}\x{1e00}-\x{1fff}\x{212a}\x{3040}-\x{d7ff}\x{ff21}-\x{ff3a}\x{ff41}-\x{ff5a}`
	hidden        = `[\x{ad}\x{34f}\x{61c}\x{180e}\x{200b}-\x{200f}\x{202a}-\x{202e}\x{2060}-\x{206f}\x{fe00}-\x{fe0f}\x{feff}\x{e0000}-\x{e01ef}]`
	lineBreak     = `(?:[` + lineEnds + `]|\\[nrf]|\\u(?:000[a-dA-D]|0085|202[89]))`
	symbol        = `(?:[^` + letters + `0-9` + lineEnds + `]|\\t|\\u(?:00[23aA]|20[01])[0-9a-fA-F])`
	capitalKernel = `[K\x{ff2b}\x{41a}\x{39a}\x{212a}]` + hidden + `*[E\x{ff25}\x{415}\x{395}]` + hidden + `*[R\x{ff32}]` + hidden + `*[N\x{ff2e}\x{39d}]` + hidden + `*[E\x{ff25}\x{415}\x{395}]` + hidden + `*[L\x{ff2c}]`
	anyKernel     = `[Kk\x{ff2b}\x{ff4b}\x{41a}\x{39a}\x{212a}\x{43a}\x{3ba}]` + hidden + `*[Ee\x{ff25}\x{ff45}\x{415}\x{395}\x{435}\x{3b5}]` + hidden + `*[Rr\x{ff32}\x{ff52}\x{433}]` + hidden + `*[Nn\x{ff2e}\x{ff4e}\x{39d}\x{3b7}\x{43f}]` + hidden + `*[Ee\x{ff25}\x{ff45}\x{415}\x{395}\x{435}\x{3b5}]` + hidden + `*[Ll\x{ff2c}\x{ff4c}\x{4cf}]`
	anyDelta      = `[Dd\x{ff24}\x{ff44}\x{501}]` + hidden + `*[Ee\x{ff25}\x{ff45}\x{415}\x{395}\x{435}\x{3b5}]` + hidden + `*[Ll\x{ff2c}\x{ff4c}\x{4cf}]` + hidden + `*[Tt\x{ff34}\x{ff54}\x{422}\x{3a4}\x{442}\x{3c4}]` + hidden + `*[Aa\x{ff21}\x{ff41}\x{410}\x{391}\x{430}\x{3b1}]`
	lead          = anyKernel + `(?:(?:` + symbol + `*|` + lineBreak + `)` + anyDelta + `|` + symbol + `{0,8}[(\x{ff08}]` + symbol + `{0,8}(?:[Cc][Oo][Mm][Pp][Ll][Ee][Tt][Ee]|\x{ff43}\x{ff4f}\x{ff4d}\x{ff50}\x{ff4c}\x{ff45}\x{ff54}\x{ff45}))`
	title         = `(?:` + capitalKernel + `(?:` + symbol + `+(?:[A-OQ-Z]|P[B-Z]|PA[A-MO-Z])[A-Z]{1,20}){0,3}|` + anyKernel + symbol + `+(?:[Uu][Pp][Dd][Aa][Tt][Ee]|[Ss][Tt][Aa][Tt][Ee]))`
	aside         = `(?:` + symbol + `{0,8}[(\x{ff08}][^()` + lineEnds + `]{0,80}[)\x{ff09}])`
	change        = `[` + letters + `][^ =:\\` + lineEnds + `]{0,80}(?:(?::? [^ =:\\` + lineEnds + `]{1,80})? ?[=\x{ff1d}]|: ?-?[0-9]| \([0-9]+ rows?\):)`
	nextLine      = lineBreak + `(?:` + symbol + `|` + lineBreak + `|[0-9])*`
	lineStart     = `(?:^|` + lineBreak + `)(?:` + symbol + `|[0-9]){0,40}`
	pastBracket   = `[^)` + lineEnds + `]{0,60}\)`
)

var (
	leadOrTitle = regexp.MustCompile(`^(?:` + lead + `|` + title + `)`)
	ownPanes    = regexp.MustCompile(`^(?:\n\nPANE [^` + lineEnds + `]*(?:\n(?:>|  )[^` + lineEnds + `]*)*)*`)
	// In order: a lead that starts a line; a lead anywhere, with a change after it; a lead with its brackets that
	// ends a line, with more lines after it; a title such as KERNEL UPDATE, with a change on the next line or on its own.
	lookalike = regexp.MustCompile(strings.Join([]string{
		lineStart + lead + `(?:[^A-Za-z0-9_=]|$)`,
		lead + `(?:(?:[^\\` + lineEnds + `]|\\["t]){0,80}\\{0,3}` + nextLine + `|(?:` + pastBracket + `)?[ :*\t]+)` + change,
		lead + pastBracket + `[ :*\t]*` + nextLine + `[` + letters + `]`,
		`(?:^|[^A-Za-z0-9_]|` + lineBreak + `)` + title + aside + `?` + symbol + `*` + nextLine + change,
		`(?:` + lineStart + `|")` + title + aside + `?:? +` + change,
	}, "|"))
)

// looksLikeFrame reports whether a model could take some of text for a frame. Go's regexp is slow on long
// text, so the whole rule runs only once a lead or a title is found at one of the letters that can start it.
func looksLikeFrame(text string) bool {
	for _, k := range "Kk\uff2b\uff4b\u041a\u039a\u212a\u043a\u03ba" {
		for rest := text; ; rest = rest[1:] {
			at := strings.IndexRune(rest, k)
			if at < 0 {
				break
			}
			if rest = rest[at:]; !isOtherWord(rest) && leadOrTitle.MatchString(rest) {
				return lookalike.MatchString(text)
			}
		}
	}
	return false
}

// isOtherWord reports whether text starts with ASCII characters that do not spell "ker".
func isOtherWord(text string) bool {
	return len(text) < 3 || text[0]|text[1] < utf8.RuneSelf && text[1]|0x20 != 'e' ||
		text[0]|text[1]|text[2] < utf8.RuneSelf && text[2]|0x20 != 'r'
}

// afterFrame returns what follows the kernel block and the panes that text starts with.
func afterFrame(text string) string {
	end := strings.Index(text, "\n\n")
	if end < 0 {
		return ""
	}
	return text[end+len(ownPanes.FindString(text[end:])):]
}
