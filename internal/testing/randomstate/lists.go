package randomstate

import (
	"fmt"
	"slices"
	"strings"
)

// ListForms are the kinds of member that EditedList can make.
var ListForms = []string{"named", "unnamed", "scalars", "repeats"}

var memberForms = map[string]func(i int) string{
	"named":   func(i int) string { return fmt.Sprintf(`{"id":"r%07d","px":%d,"side":"buy"}`, i, i%97) },
	"unnamed": func(i int) string { return fmt.Sprintf(`{"n":%d,"px":%d}`, 1e6+i, i%97) },
	"scalars": func(i int) string { return fmt.Sprint(1e6 + i) },
	"repeats": func(i int) string { return fmt.Sprint(i % 7) },
}

var listEdits = map[string]func(ids []int){
	"shuffle": func(ids []int) {
		New(1).Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	},
	"replace": func(ids []int) {
		for i := range ids {
			ids[i] += len(ids)
		}
	},
	"slide": func(ids []int) {
		for i := range ids {
			ids[i]++
		}
	},
	"swap": func(ids []int) { slices.Reverse(ids[len(ids)/2:][:2]) },
}

// EditedList returns a state with a long list, before and after an edit: shuffle, replace, slide or
// swap. Its ballast keeps the delta the smaller frame, so that it is written and composed in full.
func EditedList(form, edit string, size int) (states [2]string) {
	ids := make([]int, size)
	for i := range ids {
		ids[i] = i
	}
	for i := range states {
		members := make([]string, size)
		for j, id := range ids {
			members[j] = memberForms[form](id)
		}
		states[i] = `{"ballast":"` + strings.Repeat("b", 20*size) + `","list":[` + strings.Join(members, ",") + `]}`
		listEdits[edit](ids)
	}
	return states
}
