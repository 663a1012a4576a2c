package notation

import (
	"cmp"
	"slices"
)

// Sorter puts objects' members in order. It sorts small keys in place of the nodes, which are then
// copied only once. The zero Sorter is ready to use.
type Sorter struct{ keys []sortKey }

type sortKey struct {
	prefix   uint64 // the first bytes of the name, which nearly always decide
	position int
}

// Append appends members to dst, sorted by name. It also returns a name that stands twice, or "".
func (s *Sorter) Append(dst, members []Node) (_ []Node, repeated string) {
	keys := slices.Grow(s.keys[:0], len(members))
	for i := range members {
		keys = append(keys, sortKey{prefixOf(members[i].Name), i})
	}
	s.keys = keys
	// Most objects are rows of a few fields, for which this is several times faster than SortFunc.
	if len(keys) <= 24 {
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
	dst = slices.Grow(dst, len(keys))
	for i, key := range keys {
		if i > 0 && key.compare(keys[i-1], members) == 0 && repeated == "" {
			repeated = members[key.position].Name
		}
		dst = append(dst, members[key.position])
	}
	return dst, repeated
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
