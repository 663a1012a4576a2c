package notation

import (
	"cmp"
	"slices"
)

// Sorter puts objects' members in order. It sorts small keys in place of the nodes, which are then
// copied only once. The zero Sorter is ready to use.
type Sorter struct {
	// known has the sorted keys of some recent objects. Most objects are rows with the same names as the
	// last of their shape. All large objects share the first slot, which bounds the memory.
	known [32][]sortKey
}

type sortKey struct {
	prefix   uint64 // the first bytes of the name, which nearly always decide
	name     string
	position int
}

// Append appends members to dst, sorted by name. It also returns a name that stands twice, or "".
func (s *Sorter) Append(dst, members []Node) (_ []Node, repeated string) {
	slot := &s.known[0]
	if size := len(members); 0 < size && size <= 24 {
		slot = &s.known[1+(7*size+3*len(members[0].Name)+len(members[size-1].Name))%(len(s.known)-1)]
	}
	keys := *slot
	if len(keys) != len(members) || slices.ContainsFunc(keys, func(key sortKey) bool { return members[key.position].Name != key.name }) {
		keys = slices.Grow(keys[:0], len(members))
		for i := range members {
			keys = append(keys, sortKey{prefixOf(members[i].Name), members[i].Name, i})
		}
		slices.SortFunc(keys, compareKeys)
		*slot = keys
		for i := 1; i < len(keys) && repeated == ""; i++ {
			if keys[i].name == keys[i-1].name {
				*slot, repeated = nil, keys[i].name
			}
		}
	}
	dst = slices.Grow(dst, len(members))
	for _, key := range keys {
		dst = append(dst, members[key.position])
	}
	return dst, repeated
}

func compareKeys(a, b sortKey) int {
	if a.prefix != b.prefix {
		return cmp.Compare(a.prefix, b.prefix)
	}
	return CompareNames(a.name, b.name)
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
