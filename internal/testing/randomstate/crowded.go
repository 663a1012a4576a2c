package randomstate

import (
	"encoding/json"
	"strings"
)

// Crowd makes states from so few names and values that rows are often alike, or trade their values.
type Crowd struct{ Source }

// lineStarts are values that, side by side in a table, begin as one of a delta's own lines does.
var lineStarts = [][]any{{"first", "row:1"}, {"last", "row:1"}, {"came", "and", "went:1"}, {"back", "as", "before:1"}, {"where", "row", "to"}}

// Crowd picks the names and values for one conversation.
func (s Source) Crowd() Crowd {
	s.keys, s.values = []string{"a", "bb", "ccc", Pick(s, []string{"d", "d", "id", s.key()})}, []any{json.Number("1"), json.Number("2"), s.scalar()}
	if s.IntN(3) == 0 {
		s.values = Pick(s, lineStarts)
	}
	return Crowd{s}
}

// State returns a list of rows, an object of rows, and a text.
func (c Crowd) State() map[string]any {
	return map[string]any{
		"ballast": strings.Repeat("ballast ", 100),
		"list":    fill(3+c.IntN(5), c.row),
		"object":  map[string]any{"a": c.row(), "b": c.row()},
		"text":    c.Document(),
	}
}

func (c Crowd) row() any {
	row := map[string]any{"ballast": strings.Repeat("ballast ", 8)}
	for _, key := range c.keys {
		if choice := c.IntN(24); choice == 0 {
			row[key] = fill(c.IntN(4), c.row)
		} else if choice > 2 {
			row[key] = c.Value(c.IntN(20) / 19)
		}
	}
	return row
}

// Edit changes a state in place.
func (c Crowd) Edit(state map[string]any) {
	for range 1 + c.IntN(3) {
		switch list := state["list"].([]any); c.IntN(8) {
		case 0:
			state["text"] = c.editDocument(state["text"].(string))
		case 1:
			c.editObject(state["object"].(map[string]any), true)
		case 2:
			state["list"] = append(list, c.row())
		case 3: // several rows move, and so may share a table
			c.tick(list, 1+c.IntN(2))
		default:
			state["list"] = c.editList(list, true)
		}
	}
}
