package compose

import (
	"maps"
	"math"
	"slices"

	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/traces"
)

// cutSections returns what omit, redact and round leave of a state, and a keyframe's remarks on them.
// Patterns depend on how rows are named, so this one step is done by the code that builds kernels.
func cutSections(sections map[string]any, cuts kernel.Declaration, typed bool) (_ map[string]any, remarks string, err error) {
	if typed {
		cuts.Sections = slices.Collect(maps.Keys(sections))
		maps.DeleteFunc(sections, func(_ string, section any) bool { return section == notation.Unknown })
	}
	shape, err := kernel.NewShape(cuts)
	if err != nil {
		return nil, "", err
	}
	var builder kernel.Builder
	builder.Start(shape, kernel.Limits{Depth: notation.MaxDepth, Cells: math.MaxInt})
	for key, section := range sections {
		add(&builder, notation.Name(key), section)
	}
	root, err := builder.Finish()
	if err != nil {
		return nil, "", err
	}
	return valueOf(root).(map[string]any), root.Text, nil
}

func add(builder *kernel.Builder, name string, value any) {
	switch v := value.(type) {
	case map[string]any:
		builder.Open(name, notation.Object)
		for key, member := range v {
			add(builder, notation.Name(key), member)
		}
		builder.Close()
	case []any:
		builder.Open(name, notation.List)
		for _, member := range v {
			add(builder, "", member)
		}
		builder.Close()
	case string:
		builder.AddString(name, v)
	case traces.TypedScalar:
		builder.Add(name, v.Text)
	case literal:
		builder.Add(name, string(v))
	}
}

func valueOf(n *notation.Node) any {
	switch n = notation.Unnamed(n); {
	case n.Kind == notation.Object || n.Kind == notation.Sections:
		object := make(map[string]any, len(n.Members))
		for i := range n.Members {
			object[notation.Unquote(n.Members[i].Name)] = valueOf(&n.Members[i])
		}
		return object
	case n.Kind == notation.List:
		list := make([]any, len(n.Members))
		for i := range list {
			list[i] = valueOf(&n.Members[i])
		}
		return list
	case n.Kind == notation.Lines || traces.ReadsAsString(n.Text):
		return n.Content()
	}
	return literal(n.Text)
}

func hasRedacted(n *notation.Node) bool {
	return n.Kind == notation.Scalar && n.Text == notation.Redacted ||
		n.Kind != notation.Lines && slices.ContainsFunc(n.Members, func(member notation.Node) bool { return hasRedacted(&member) })
}
