package randomstate

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Edit changes a state in place. With reshape it also adds, removes, moves and retypes members;
// without, it changes only scalars.
func (s Source) Edit(state map[string]any, reshape bool) {
	for range 1 + s.IntN(3) {
		s.editObject(state, reshape)
	}
}

func (s Source) edit(value any, reshape bool) any {
	if reshape && s.IntN(15) == 0 {
		return s.Value(2)
	}
	switch v := value.(type) {
	case map[string]any:
		s.editObject(v, reshape)
		return v
	case []any:
		return s.editAnyList(v, reshape)
	}
	return s.tick(value, 0)
}

func (s Source) editObject(object map[string]any, reshape bool) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool { return key == "ballast" })
	switch choice := s.IntN(10); {
	case len(keys) == 0 || reshape && choice == 0:
		if reshape {
			object[s.key()] = s.Value(2)
		}
	case reshape && choice == 1:
		delete(object, Pick(s, keys))
	case reshape && choice == 2:
		object[s.Text()] = s.like(object[Pick(s, keys)])
	case choice < 6:
		spared := 1 + s.IntN(4)
		for _, key := range keys {
			object[key] = s.tick(object[key], spared)
		}
	default:
		key := Pick(s, keys)
		object[key] = s.edit(object[key], reshape)
	}
}

// tick moves the same fields in every row, as a market does: all but those with names of one length.
func (s Source) tick(value any, spared int) any {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if len(key) != spared && key != "ballast" && !slices.Contains(idKeys, key) {
				v[key] = s.tick(v[key], spared)
			}
		}
		return v
	case []any:
		for _, member := range v {
			s.tick(member, spared)
		}
		return v
	case string:
		if strings.Count(v, "\n") > 1 {
			return s.editDocument(v)
		}
	}
	return s.scalar()
}

// editAnyList keeps a sorted list sorted, and a numbered one numbered.
func (s Source) editAnyList(list []any, reshape bool) []any {
	if len(list) == 0 {
		return list
	}
	if row, _ := list[0].(map[string]any); row["index"] != nil {
		return numbered(s.editList(list, reshape))
	}
	isNumber := func(member any) bool { _, is := member.(json.Number); return is }
	if !slices.ContainsFunc(list, func(member any) bool { return !isNumber(member) }) && slices.IsSortedFunc(list, byValue) {
		return sorted(append(list[1:], fill(3, func() any { return json.Number(strconv.Itoa(s.IntN(9000))) })...))
	}
	return s.editList(list, reshape)
}

func (s Source) editList(list []any, reshape bool) []any {
	for edits := 1 + s.IntN(3); edits > 0 && len(list) > 0; edits-- {
		at, other, last := s.IntN(len(list)), s.IntN(len(list)), len(list)-1
		member, choice := list[at], s.IntN(9)
		switch {
		case !reshape || choice > 5:
			list[at] = s.edit(member, reshape)
		case choice == 0:
			list = slices.Insert(list, other, s.like(member))
		case choice == 1:
			list = slices.Delete(list, at, at+1)
		case choice == 2:
			list = append(list[1:], s.like(member))
		case choice == 3:
			list = slices.Insert(list[:last], 0, s.like(member))
		case choice == 4:
			list = slices.Insert(slices.Delete(list, at, at+1), other, member)
		default:
			s.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		}
	}
	return list
}
