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

// EditedList returns a state with a long list, before and after an edit: shuffle, replace, slide or
// swap. Its ballast keeps the delta the smaller frame, so that it is written and composed in full.
func EditedList(form, edit string, size int) (states [2]string) {
	order := New(1).Perm(size)
	shift, swap := map[string]int{"replace": size, "slide": 1}[edit], size/2
	before, after := make([]string, size), make([]string, size)
	for i := range size {
		if before[i], after[i] = memberForms[form](i), memberForms[form](i+shift); edit == "shuffle" {
			after[i] = memberForms[form](order[i])
		}
	}
	if edit == "swap" {
		slices.Reverse(after[swap : swap+2])
	}
	start := `{"ballast":"` + strings.Repeat("b", 20*size) + `","list":[`
	return [2]string{start + strings.Join(before, ",") + `]}`, start + strings.Join(after, ",") + `]}`}
}
