package main

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	lcs "github.com/yudai/golcs"
)

// idFields are tried in order, to match a row with its former self.
var idFields = []string{"id", "symbol", "ticker", "name"}

// jsonDiffPatch writes jsondiffpatch's delta format, with rows matched by id and old values left out.
// Its Go port, yudai/gojsondiff, cannot match by id, and drops members from some arrays.
func jsonDiffPatch(before, after []byte) ([]byte, error) {
	var states [2]any
	for i, text := range [][]byte{before, after} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		must(0, decoder.Decode(&states[i]))
	}
	if reflect.DeepEqual(states[0], states[1]) {
		return []byte("{}"), nil
	}
	byContent := minify(must(json.Marshal(differ{}.deltaOf(states[0], states[1]))))
	if byPosition := minify(must(json.Marshal(differ{byPosition: true}.deltaOf(states[0], states[1])))); len(byPosition) < len(byContent) {
		return byPosition, nil
	}
	return byContent, nil
}

// differ matches rows that have no id by their position, or else by their content.
type differ struct{ byPosition bool }

type delta map[string]any

var removed = []any{0, 0, 0}

func (f differ) addChange(d delta, key string, before, after any) {
	if !reflect.DeepEqual(before, after) {
		d[key] = f.deltaOf(before, after)
	}
}

func (f differ) deltaOf(before, after any) any {
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			return f.objectDelta(before, after)
		}
	case []any:
		if after, ok := after.([]any); ok {
			return f.arrayDelta(before, after)
		}
	}
	return []any{0, after}
}

func (f differ) objectDelta(before, after map[string]any) delta {
	d := delta{}
	for key := range before {
		if _, stays := after[key]; !stays {
			d[key] = removed
		}
	}
	for key, value := range after {
		if old, stayed := before[key]; stayed {
			f.addChange(d, key, old, value)
		} else {
			d[key] = []any{value}
		}
	}
	return d
}

func (f differ) arrayDelta(before, after []any) delta {
	const moved = 3
	d, oldIDs, newIDs := delta{"_t": "a"}, f.identities(before), f.identities(after)
	// Each new member's old place, if it is in the longest common subsequence.
	origins := slices.Repeat([]int{-1}, len(after))
	for _, pair := range lcs.New(oldIDs, newIDs).IndexPairs() {
		origins[pair.Right] = pair.Left
	}
	gone := map[any][]int{}
	for from, id := range oldIDs {
		if !slices.Contains(origins, from) {
			gone[id], d["_"+strconv.Itoa(from)] = append(gone[id], from), removed
		}
	}
	for to, from := range origins {
		if id := newIDs[to]; from < 0 && len(gone[id]) > 0 {
			from, gone[id] = gone[id][0], gone[id][1:]
			d["_"+strconv.Itoa(from)] = []any{"", to, moved}
		}
		if from < 0 {
			d[strconv.Itoa(to)] = []any{after[to]}
		} else {
			f.addChange(d, strconv.Itoa(to), before[from], after[to])
		}
	}
	return d
}

// identities returns what each member is matched by: its id, its position, or all of it.
func (f differ) identities(members []any) (ids []any) {
	for position, member := range members {
		row, _ := member.(map[string]any)
		if metadata, ok := row["metadata"].(map[string]any); ok && metadata["name"] != nil {
			row = metadata
		}
		if at := slices.IndexFunc(idFields, func(field string) bool { return row[field] != nil }); at >= 0 {
			member = map[string]any{idFields[at]: row[idFields[at]]}
		} else if row != nil && f.byPosition {
			member = map[string]any{"": position}
		}
		ids = append(ids, string(must(json.Marshal(member))))
	}
	return ids
}
