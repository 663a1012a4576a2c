package randomstate

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Crowd makes states from so few names and values that rows are often alike, or trade their values.
type Crowd struct {
	Source
	keys   []string
	values []any
}

// lineStarts are values that, side by side in a table, begin as one of a delta's own lines does.
var lineStarts = [][]any{{"first", "row:1"}, {"last", "row:1"}, {"came", "and", "went:1"}, {"back", "as", "before:1"}, {"where", "row", "to"}}

// Crowd picks the names and values for one conversation.
func (s Source) Crowd() Crowd {
	c := Crowd{s, []string{"a", "b", "c", Pick(s, []string{"d", "d", "id", s.key()})}, []any{json.Number("1"), json.Number("2"), s.scalar()}}
	if s.IntN(3) == 0 {
		c.values = Pick(s, lineStarts)
	}
	return c
}

// State returns a list of rows, an object of rows, and a text.
func (c Crowd) State() map[string]any {
	return map[string]any{
		"ballast": strings.Repeat("ballast ", 100),
		"list":    fill(3+c.IntN(5), func() any { return c.row(1) }),
		"object":  map[string]any{"a": c.row(1), "b": c.row(1)},
		"text":    c.Document(),
	}
}

func (c Crowd) row(depth int) map[string]any {
	row := map[string]any{"words": strings.Repeat("the same in each row ", 3)}
	for _, key := range c.keys {
		if c.IntN(8) > 0 {
			row[key] = c.value(depth)
		}
	}
	return row
}

func (c Crowd) value(depth int) any {
	switch choice := c.IntN(20); {
	case depth > 0 && choice == 0:
		return c.row(depth - 1)
	case depth > 0 && choice == 1:
		return fill(c.IntN(4), func() any { return c.row(depth - 1) })
	}
	return Pick(c.Source, c.values)
}

// Edit changes a state in place.
func (c Crowd) Edit(state map[string]any) {
	for range 1 + c.IntN(4) {
		if key := Pick(c.Source, []string{"list", "list", "list", "list", "object", "text"}); key == "text" {
			state[key] = c.editDocument(state[key].(string))
		} else {
			state[key] = c.change(state[key])
		}
	}
}

func (c Crowd) change(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for range 1 + c.IntN(2) {
			if key := Pick(c.Source, c.keys); c.IntN(8) == 0 {
				delete(v, key)
			} else if v[key] == nil {
				v[key] = c.value(1)
			} else {
				v[key] = c.change(v[key])
			}
		}
		return v
	case []any:
		if len(v) < 2 {
			return append(v, c.row(0))
		}
		switch at, other := c.IntN(len(v)), c.IntN(len(v)); c.IntN(10) {
		case 0, 1:
			return slices.Delete(v, at, at+1)
		case 2:
			return slices.Insert(v, at, any(c.row(0)))
		case 3:
			twin := maps.Clone(v[other].(map[string]any))
			maps.DeleteFunc(twin, func(_ string, member any) bool { return isContainer(member) })
			return slices.Insert(v, at, any(twin))
		case 4:
			v[at], v[other] = v[other], v[at]
		case 5, 6: // several rows move their last fields, and so may share a table
			for _, member := range v {
				for _, key := range c.keys[1+c.IntN(3) : 3] {
					member.(map[string]any)[key] = c.value(0)
				}
			}
		default:
			c.change(v[at])
		}
		return v
	}
	return c.value(0)
}

func isContainer(value any) bool {
	_, isObject := value.(map[string]any)
	_, isList := value.([]any)
	return isObject || isList
}
