package advice

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// flag returns a flag and its value, quoted for a POSIX shell.
func flag(name, value string) string {
	between := " "
	if strings.HasPrefix(value, "-") { // which would be taken for another flag
		between = "="
	}
	return "--" + name + between + "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

func asFlags(options *pb.Options) string {
	var flags []string
	for _, pattern := range options.GetOmit() {
		flags = append(flags, flag("omit", pattern))
	}
	for _, pattern := range slices.Sorted(maps.Keys(options.GetRound())) {
		flags = append(flags, flag("round", fmt.Sprintf("%s=%d", pattern, options.GetRound()[pattern])))
	}
	for _, pattern := range slices.Sorted(maps.Keys(options.GetKeys())) {
		flags = append(flags, flag("keys", pattern+"="+options.GetKeys()[pattern]))
	}
	return strings.Join(flags, " ")
}

// asJSONFlag does not use protojson, which varies its white space on purpose.
func asJSONFlag(options *pb.Options) string {
	text, _ := json.Marshal(struct { // strings and numbers cannot fail
		Omit  []string          `json:"omit,omitempty"`
		Round map[string]uint32 `json:"round,omitempty"`
		Keys  map[string]string `json:"keys,omitempty"`
	}{options.GetOmit(), options.GetRound(), options.GetKeys()})
	return flag("options", string(text))
}

// Write prints the advice.
func (a *Advice) Write(out io.Writer) error {
	var text strings.Builder
	percent := func(tokens int) float64 { return 100 * float64(tokens) / float64(a.sent) }
	if len(a.Secrets) > 0 {
		text.WriteString("\nsecrets    these look like secrets, and the frames show them. The search may have missed others.\n")
		for _, s := range a.Secrets {
			fmt.Fprintf(&text, "  %s  # %s\n", s.Paste, a.secrets.found[s.Pattern])
		}
		if a.secrets.tooMany {
			text.WriteString("  There are more: redact what holds them.\n")
		}
	}
	if len(a.Options) == 0 {
		fmt.Fprintf(&text, "\nadvice     no bookkeeping, long decimals or unnamed rows were found that cost %g%% of the tokens sent\n", 100*leastShare)
	} else {
		text.WriteString("\nadvice     tokens that each option saves, measured by a replay. Only you can judge what your model needs.\n")
		for _, o := range a.Options {
			fmt.Fprintf(&text, "  %9d %5.1f%%  %s  # %s\n", o.Tokens, percent(o.Tokens), o.Paste, o.About)
		}
		fmt.Fprintf(&text, "\nTo send %d tokens in place of %d (%.1f%% fewer), add this to the command:\n  %s\n",
			a.sent-a.Together.Tokens, a.sent, percent(a.Together.Tokens), a.Together.Paste)
	}
	_, err := io.WriteString(out, text.String())
	return err
}
