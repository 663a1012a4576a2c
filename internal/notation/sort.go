package notation

import (
	"cmp"
	"slices"
	"strings"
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
	return strings.Compare(members[a.position].Name, members[b.position].Name)
}

func prefixOf(name string) (prefix uint64) {
	for i := range min(len(name), 8) {
		prefix |= uint64(name[i]) << (56 - 8*i)
	}
	return prefix
}
