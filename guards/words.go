package guards

import (
	"index/suffixarray"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// haystack is a text that edits find their places in.
type haystack struct {
	text   string
	looks  int
	sorted *suffixarray.Index // made once scanning has cost about as much
}

const looksBeforeSorting = 128

// places returns two of the places where the words start, or all if there are fewer.
func (r *Reader) places(h *haystack, words string) (found []int) {
	if h.looks++; h.looks == looksBeforeSorting {
		if r.spend(0, len(h.text)); r.err == nil {
			h.sorted = suffixarray.New([]byte(h.text))
		}
	}
	if h.sorted != nil {
		return h.sorted.Lookup([]byte(words), 2)
	}
	r.spend(0, len(h.text)/(4*bytesPerStep))
	for from := 0; len(found) < 2 && from < len(h.text) && r.err == nil; from++ {
		at := strings.Index(h.text[from:], words)
		if at < 0 {
			break
		}
		from += at
		found = append(found, from)
	}
	return found
}

const (
	wordsEdit = "changed the words "
	// border keeps a list's strings apart. It is no part of any UTF-8.
	border = "\xff"
)

func (r *Reader) wordsLine(indent int) bool {
	start := r.pos
	if r.line(indent) && r.skip(wordsEdit) {
		return true
	}
	r.pos = start
	return false
}

// editWords applies the edits by words that are next, to a string or to all the strings in a list. Each
// finds its words in them as they were before the first.
func (r *Reader) editWords(target *notation.Node, indent int) (found bool) {
	if !r.wordsLine(indent) {
		return false
	}
	var old []string
	r.mapStrings(*target, func(s string) string { old = append(old, s); return s })
	all, done := haystack{text: strings.Join(old, border)}, 0
	var edited strings.Builder
	for more := true; more; more = r.wordsLine(indent) {
		went := r.quoted()
		r.expect(" to ")
		came := r.quoted()
		r.spend(strings.Count(came, "\n"), 0)
		at := r.places(&all, went)
		if went == "" || len(at) != 1 || at[0] < done || strings.Contains(went+came, border) {
			r.fail("the words do not stand just once, after those of the last edit")
			return true
		}
		edited.WriteString(all.text[done:at[0]])
		edited.WriteString(came)
		done = at[0] + len(went)
		r.expect("\n")
	}
	edited.WriteString(all.text[done:])
	rest := edited.String()
	*target = r.mapStrings(*target, func(string) (next string) { next, rest, _ = strings.Cut(rest, border); return next })
	return true
}

// mapStrings returns a copy of n with each string, in order, passed through edit.
func (r *Reader) mapStrings(n notation.Node, edit func(string) string) notation.Node {
	r.spend(0, 1+len(n.Members))
	if !n.IsSingle() {
		members := slices.Clone(n.Members)
		for i := 0; i < len(members) && r.err == nil; i++ {
			members[i] = r.mapStrings(members[i], edit)
		}
		return notation.Node{Name: n.Name, Kind: n.Kind, Text: n.Text, Members: members}
	}
	old := n.Content()
	if r.spend(0, len(old)/bytesPerStep); n.Kind == notation.Scalar && old == n.Text && notation.String(old) != old {
		return n // it is no string
	}
	text := edit(old)
	switch {
	case text == old:
		return n
	case !notation.HasLines(text):
		return notation.Node{Name: n.Name, Text: notation.String(strings.Clone(text))}
	}
	lines, ends := notation.AppendLines(nil, strings.Clone(text))
	return notation.Node{Name: n.Name, Kind: notation.Lines, Text: ends, Members: lines}
}

func (r *Reader) quoted() string {
	if r.peek() != '"' {
		r.fail("expected words in quotes")
	}
	return notation.Unquote(r.word(endsValue))
}
