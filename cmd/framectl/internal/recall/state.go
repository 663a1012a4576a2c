package recall

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// longestValue leaves out values that would test copying more than recall.
const longestValue = 80

// state is what can be asked about one turn of the trace. No frame has any part in it.
type state struct {
	facts []fact
	// forms has every path: a scalar's text, or how a container tells its members apart.
	forms map[string]string
}

// fact is a question with its answer at one turn.
type fact struct {
	topic                 topic
	text, answer, subject string
	in                    place
}

// place is the collection or text that a fact is about. With it, a later state can tell that a line,
// a member or a row has gone, and is not merely named in another way.
type place struct {
	path, form string
	row        string // the name of the row that holds a field
}

func (p place) rowPath() string { return p.path + "." + p.row }

func readState(root *notation.Node) *state {
	s := &state{forms: map[string]string{}}
	for i := range root.Members {
		s.add(&root.Members[i], root.Members[i].Name, place{})
	}
	return s
}

func (s *state) note(kind topic, in place, answer, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s.facts = append(s.facts, fact{kind, text, answer, text, in})
}

func isAskable(n *notation.Node) bool {
	return n != nil && n.Kind == notation.Scalar && len(n.Text) <= longestValue && n.Text != notation.Redacted && n.Text != notation.Omitted
}

// add notes the facts of a node. in is the nearest row around it.
func (s *state) add(node *notation.Node, path string, in place) {
	if node.Kind == notation.Scalar {
		if s.forms[path] = node.Text; isAskable(node) {
			s.note(field, in, node.Text, "%s", path)
		}
		return
	}
	here := place{path: path}
	isCollection := node.Kind != notation.Lines && node.IsCollection(in.path != "")
	switch node.Kind {
	case notation.Lines:
		here.form = "(lines)"
		s.addText(node, here)
	case notation.List:
		here.form = s.addList(node, path)
	default:
		here.form = "(named by " + node.Text + ")"
		var names []string
		for i := range node.Members {
			member := &node.Members[i]
			if names = append(names, member.Name); isCollection {
				in = place{path, here.form, member.Name}
			}
			s.add(member, path+"."+member.Name, in)
		}
		if node.Kind == notation.Rows {
			s.addMembers(here, node.Text, names)
		}
	}
	if s.forms[path] = here.form; isCollection {
		s.note(rowCount, here, strconv.Itoa(len(node.Members)), "the number of rows in %s", path)
	}
}

// addList notes the facts of an array whose members have no names, and returns its form.
func (s *state) addList(list *notation.Node, path string) string {
	columns, counts := tellingColumns(list)
	labels, by := make([]string, len(list.Members)), ""
	if len(columns) > 0 {
		by = columns[0]
	}
	here := place{path: path, form: "(listed by " + by + ")"}
	for i := range list.Members {
		row := &list.Members[i]
		if by == "" && isAskable(row) {
			labels[i] = row.Text
		}
		for _, column := range columns {
			if row.Kind != notation.Object || !isAskable(row.Member(column)) {
				continue
			}
			value := row.Member(column).Text
			if column == by {
				labels[i] = value
			}
			if counts[column][value] > 1 {
				continue
			}
			for j := range row.Members {
				member := &row.Members[j]
				memberPath := fmt.Sprintf("%s[%s=%s].%s", path, column, value, member.Name)
				if isAskable(member) && member.Name != column {
					s.note(unnamedRow, place{}, member.Text, "%s", memberPath)
				} else if member.Kind != notation.Scalar && column == by {
					s.add(member, memberPath, place{path: path})
				}
			}
		}
	}
	s.addMembers(here, by, labels)
	return here.form
}

// tellingColumns returns the two fields that best tell a list's rows apart, and how often each field
// has each value. Words come before numbers, since a number may be only the row's position.
func tellingColumns(list *notation.Node) (columns []string, counts map[string]map[string]int) {
	counts, numeric := map[string]map[string]int{}, map[string]bool{}
	for _, row := range list.Members {
		for _, cell := range row.Members {
			if row.Kind == notation.Object && isAskable(&cell) {
				if counts[cell.Name] == nil {
					counts[cell.Name], numeric[cell.Name] = map[string]int{}, notation.ReadsAsNumber(cell.Text)
				}
				counts[cell.Name][cell.Text]++
			}
		}
	}
	columns = slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(len(counts[b])-len(counts[a]), cmp.Compare(a, b))
	})
	columns = columns[:min(2, len(columns))]
	if len(columns) == 2 && numeric[columns[0]] && !numeric[columns[1]] && 2*len(counts[columns[1]]) > len(list.Members) {
		slices.Reverse(columns)
	}
	return columns, counts
}

// addMembers notes what an array has, and in what order. Each label is a member's value or, if a field
// is given, its value of that field. A member that cannot be asked about has the label "".
func (s *state) addMembers(in place, by string, labels []string) {
	noun, prefix := "the member", ""
	if by != "" {
		noun, prefix = "the "+by+" of the row", "the row with "+by+"="
	}
	counts := countEach(labels)
	for i, label := range labels {
		if label == "" {
			continue
		}
		s.note(hasMember, in, yes, "whether %s has %s%s", in.path, cmp.Or(prefix, "the member "), label)
		if i == 0 {
			s.note(order, place{}, label, "%s that is first in %s", noun, in.path)
		} else if before := labels[i-1]; before != "" && counts[before] == 1 {
			s.note(order, place{}, label, "%s that is next in %s after %s%s", noun, in.path, prefix, before)
		}
		if i > 0 && i == len(labels)-1 {
			s.note(order, place{}, label, "%s that is last in %s", noun, in.path)
		}
	}
}

func countEach(values []string) map[string]int {
	counts := map[string]int{}
	for _, value := range values {
		counts[value]++
	}
	return counts
}

// knows reports whether a place is still there in the same form, or is known to be empty.
func (s *state) knows(p place) bool {
	form, found := s.forms[p.path]
	return found && slices.Contains([]string{p.form, notation.None, notation.EmptyList, notation.EmptyObject}, form)
}

// lacksRow reports whether the row of a place is surely not there.
func (s *state) lacksRow(p place) bool {
	return p.row != "" && s.knows(p) && s.forms[p.rowPath()] == ""
}

// isUnknown reports whether the path, or one above it, is UNKNOWN.
func (s *state) isUnknown(path string) bool {
	for end := range len(path) + 1 {
		// A dot inside a quoted name gives a prefix that is no path, and so does no harm.
		if (end == len(path) || path[end] == '.') && s.forms[path[:end]] == notation.Unknown {
			return true
		}
	}
	return false
}

// answerTo returns what has become of an earlier fact that is not among this state's, or "" if that
// cannot be said.
func (s *state) answerTo(f fact) string {
	switch {
	case f.topic.isYesOrNo() && s.knows(f.in):
		return no
	case f.topic == rowCount && s.knows(f.in) && s.forms[f.in.path] != f.in.form:
		return "0"
	case f.topic == field && s.isUnknown(f.text):
		return notation.Unknown
	case f.topic == field && s.lacksRow(f.in):
		return notation.Absent
	}
	return ""
}
