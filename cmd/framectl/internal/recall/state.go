package recall

import (
	"fmt"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// state is what one wake of the trace holds, by anchor. No frame has any part in it.
type state struct {
	fields      []field
	collections []collection
	// nodes has every anchor: a scalar's text, or "" for a container.
	nodes map[string]string
}

// field is a scalar that has an anchor.
type field struct {
	anchor, text string
	// layout tells apart the kinds of container around it. When one changes its kind or its id field,
	// all that is in it counts as new.
	layout string
}

type collection struct {
	anchor string
	size   int
	rows   []row // if they have names
}

type row struct {
	name   string
	fields []field // with anchors that start from the row
}

func readState(builder *kernel.Builder, request *pb.FrameStreamRequest) (*state, error) {
	root, err := stateTree(builder, request)
	if err != nil {
		return nil, err
	}
	s := &state{nodes: map[string]string{}}
	for i := range root.Members {
		s.add(&root.Members[i], root.Members[i].Name, "", false)
	}
	return s, nil
}

func stateTree(builder *kernel.Builder, request *pb.FrameStreamRequest) (*notation.Node, error) {
	// The service has taken this state already, under whatever limits it has.
	limits := kernel.Limits{Depth: notation.MaxDepth, Cells: 1 << 30}
	if typed := request.GetKernel(); typed != nil {
		text, err := typedAsJSON(typed)
		if err != nil {
			return nil, err
		}
		return builder.FromJSON(text, &kernel.Shape{}, limits)
	}
	shape, err := kernel.NewShape(request.GetOptions().GetSections(), request.GetOptions().GetKeys())
	if err != nil {
		return nil, err
	}
	return builder.FromJSON(request.GetStateJson(), shape, limits)
}

func (s *state) add(node *notation.Node, anchor, layout string, inRow bool) {
	if node.Kind == notation.Scalar {
		s.nodes[anchor] = node.Text
		s.fields = append(s.fields, field{anchor, node.Text, layout})
		return
	}
	s.nodes[anchor] = ""
	if node.IsCollection(inRow) {
		inRow = true
		s.collections = append(s.collections, collection{anchor, len(node.Members), namedRows(node)})
	}
	if node.Kind == notation.List {
		return
	}
	layout = fmt.Sprintf("%s%d%s", layout, node.Kind, node.Text)
	for i := range node.Members {
		s.add(&node.Members[i], anchor+"."+node.Members[i].Name, layout, inRow)
	}
}

func namedRows(node *notation.Node) (rows []row) {
	if node.Kind == notation.List {
		return nil
	}
	for _, member := range node.Members {
		rows = append(rows, row{member.Name, nearestFields(&member, "")})
	}
	return rows
}

// nearestFields returns an object's scalars or, if it has none, those of the objects in it.
func nearestFields(object *notation.Node, prefix string) (fields []field) {
	for _, member := range object.Members {
		if member.Kind == notation.Scalar {
			fields = append(fields, field{anchor: prefix + member.Name, text: member.Text})
		}
	}
	if len(fields) > 0 {
		return fields
	}
	for _, member := range object.Members {
		if member.Kind == notation.Object {
			fields = append(fields, nearestFields(&member, prefix+member.Name+".")...)
		}
	}
	return fields
}

func (s *state) has(anchor string) bool {
	_, found := s.nodes[anchor]
	return found
}

// lacksRow reports whether a collection is known, and does not have the row.
func (s *state) lacksRow(collection, name string) bool {
	text, found := s.nodes[collection]
	return found && (text == "" || text == notation.None) && !s.has(collection+"."+name)
}

// isUnknown reports whether the anchor, or one above it, is UNKNOWN.
func (s *state) isUnknown(anchor string) bool {
	for end := range len(anchor) + 1 {
		// A dot inside a quoted name gives a prefix that is no anchor, and so does no harm.
		if (end == len(anchor) || anchor[end] == '.') && s.nodes[anchor[:end]] == notation.Unknown {
			return true
		}
	}
	return false
}

// ages holds, for each field of the latest state, how many wakes ago it took its value.
type ages map[field]int

func (a ages) after(s *state) ages {
	next := make(ages, len(s.fields))
	for _, f := range s.fields {
		if age, held := a[f]; held {
			next[f] = age + 1
		} else {
			next[f] = 0
		}
	}
	return next
}
