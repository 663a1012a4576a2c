package notation

import (
	"cmp"
	"slices"
)

// Sorter puts objects' members in order. It sorts small keys in place of the nodes, which are then
// copied only once. The zero Sorter is ready to use.
type Sorter struct {
	keys []sortKey
	// known has the order of some small objects, by their size. Most objects are rows with the same
	// names as the last one of that size.
	known [mostKnown + 1]struct {
		names []string
		order [mostKnown]uint8
	}
}

const mostKnown = 24

type sortKey struct {
	prefix   uint64 // the first bytes of the name, which nearly always decide
	position int
}

// Append appends members to dst, sorted by name. It also returns a name that stands twice, or "".
func (s *Sorter) Append(dst, members []Node) (_ []Node, repeated string) {
	dst = slices.Grow(dst, len(members))
	if len(members) <= mostKnown {
		if known := &s.known[len(members)]; hasNames(members, known.names) {
			for _, position := range known.order[:len(members)] {
				dst = append(dst, members[position])
			}
			return dst, ""
		}
	}
	keys := slices.Grow(s.keys[:0], len(members))
	for i := range members {
		keys = append(keys, sortKey{prefixOf(members[i].Name), i})
	}
	s.keys = keys
	// Most objects are rows of a few fields, for which this is several times faster than SortFunc.
	if len(keys) <= mostKnown {
		for i := 1; i < len(keys); i++ {
			key, j := keys[i], i
			for ; j > 0 && key.compare(keys[j-1], members) < 0; j-- {
				keys[j] = keys[j-1]
			}
			keys[j] = key
		}
	} else {
		slices.SortFunc(keys, func(a, b sortKey) int { return a.compare(b, members) })
	}
	for i, key := range keys {
		if i > 0 && key.compare(keys[i-1], members) == 0 && repeated == "" {
			repeated = members[key.position].Name
		}
		dst = append(dst, members[key.position])
	}
	if len(members) <= mostKnown && repeated == "" {
		known := &s.known[len(members)]
		known.names = known.names[:0]
		for i, key := range keys {
			known.names, known.order[i] = append(known.names, members[i].Name), uint8(key.position)
		}
	}
	return dst, repeated
}

func hasNames(members []Node, names []string) bool {
	for i, name := range names {
		if members[i].Name != name {
			return false
		}
	}
	return len(names) == len(members)
}

func (a sortKey) compare(b sortKey, members []Node) int {
	if a.prefix != b.prefix {
		return cmp.Compare(a.prefix, b.prefix)
	}
	return CompareNames(members[a.position].Name, members[b.position].Name)
}

// prefixOf packs the start of a name so that it sorts as CompareNames does: each run of digits is led
// by a digit that gives its length.
func prefixOf(name string) (prefix uint64) {
	shift := 56
	for i := 0; i < len(name) && shift >= 0; i, shift = i+1, shift-8 {
		if isDigit(name[i]) && (i == 0 || !isDigit(name[i-1])) {
			run := min(digitRun(name[i:]), 9)
			if prefix, shift = prefix|uint64('0'+run)<<shift, shift-8; run == 9 || shift < 0 {
				break
			}
		}
		prefix |= uint64(name[i]) << shift
	}
	return prefix
}
