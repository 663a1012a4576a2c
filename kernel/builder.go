// Package kernel builds the tree of an agent's state, from JSON or member by member, within limits.
package kernel

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// Limits bounds the kernels that a Builder accepts.
type Limits struct {
	Depth int // objects and arrays inside one another, the outermost included
	Cells int // values of every kind, containers included
}

// DefaultLimits are the server's defaults.
var DefaultLimits = Limits{Depth: notation.MaxDepth, Cells: 500_000}

// Builder assembles a kernel in one flat, reused slab. A kernel is valid until its builder starts
// the next. After the first error every call does nothing, and Finish reports it.
type Builder struct {
	shape   *Shape
	limits  Limits
	open    []container
	pending []notation.Node // the members, so far, of the open containers
	slab    []notation.Node
	cells   int
	hasRows bool // some array is made of objects, and may need names
	err     error

	matcher matcher
	matched []bool
	root    notation.Node
	path    notation.Anchor
	sorter  notation.Sorter
	namer   notation.Namer

	hid     bool // something was omitted or redacted
	secrets []string

	text    []byte // the JSON state
	input   bytes.Buffer
	decoder jsontext.Decoder
}

type container struct {
	name  string
	kind  notation.Kind
	start int // of its members in pending
}

// Start begins a kernel that is to be arranged as shape says. What is added next are its sections.
func (b *Builder) Start(shape *Shape, limits Limits) {
	b.shape, b.matched = shape, buffers.Zeroed(b.matched, len(shape.rules))
	b.limits, b.cells, b.hasRows, b.err = limits, 0, false, nil
	b.pending, b.slab = b.pending[:0], b.slab[:0]
	b.hid, b.secrets = false, b.secrets[:0]
	b.open = append(b.open[:0], container{kind: notation.Object})
}

// Add adds a scalar. Name and text are in written form: see Name, String and Number. In a List the
// name is empty.
func (b *Builder) Add(name, text string) {
	if b.admit(name) {
		b.pending = buffers.Push(b.pending, notation.Node{Name: name, Text: text})
	}
}

// AddString adds a string, which is not yet in written form. Each of its lines counts as a cell.
func (b *Builder) AddString(name, s string) {
	if !notation.HasLines(s) {
		b.Add(name, notation.String(s))
		return
	}
	if b.cells += strings.Count(s, "\n") + 1; b.admit(name) {
		start, ends := len(b.pending), ""
		b.pending, ends = notation.AppendLines(b.pending, s)
		lines := b.keep(notation.Lines, b.pending[start:])
		b.pending = append(b.pending[:start], notation.Node{Name: name, Kind: notation.Lines, Text: ends, Members: lines})
	}
}

// Open starts an Object or a List, which takes every member up to the matching Close.
func (b *Builder) Open(name string, kind notation.Kind) {
	if b.admit(name) && len(b.open) >= b.limits.Depth {
		b.err = &LimitError{LimitDepth, b.limits.Depth, b.place(name)}
	}
	if b.err == nil {
		b.open = append(b.open, container{name: name, kind: kind, start: len(b.pending)})
	}
}

// Close ends the innermost container.
func (b *Builder) Close() {
	if b.err != nil {
		return
	}
	node := b.seal()
	if kind := node.Kind; len(node.Members) == 0 {
		node.Kind, node.Members = notation.Scalar, nil
		if node.Text = notation.EmptyObject; kind == notation.List {
			node.Text = notation.EmptyList
		}
	}
	b.hasRows = b.hasRows || node.Kind == notation.List && node.HoldsRows()
	b.pending = buffers.Push(b.pending, node)
}

// Fail refuses the kernel, for a problem with the named member of the innermost container. With no
// name, the place is the container.
func (b *Builder) Fail(name, problem string) {
	if b.err == nil {
		b.err = &InputError{b.place(name), problem}
	}
}

// Failed reports whether the kernel has been refused, so that a caller can stop early.
func (b *Builder) Failed() bool { return b.err != nil }

// Finish returns the kernel.
func (b *Builder) Finish() (*notation.Node, error) {
	if b.err == nil {
		b.root, b.path = b.seal(), b.path[:0]
	}
	has := b.shape.has
	if b.err == nil && (has[omits] || has[redacts] || has[rounds]) {
		b.cutIn(&b.root, b.matcher.start(&b.shape.trie), -1, notation.Field{})
	}
	if b.err == nil && has[names] {
		b.err = b.nameRowsIn(&b.root, b.matcher.start(&b.shape.trie))
	} else if b.err == nil && b.hasRows {
		b.err = b.nameRowsIn(&b.root, b.matcher.start(&trie{}))
	}
	if b.err == nil && len(b.shape.sections) > 0 {
		b.err = b.arrangeSections()
	}
	if b.err != nil {
		return nil, b.err
	}
	b.root.Text = b.shape.remarks
	return &b.root, nil
}

// Unmatched returns the patterns that matched nothing in the last kernel, as in "redact: env.*.value".
func (b *Builder) Unmatched() (patterns []string) {
	for i, matched := range b.matched {
		if r := &b.shape.rules[i]; !matched {
			patterns = append(patterns, optionNames[r.effect]+": "+r.given)
		}
	}
	return patterns
}

// Cells returns the number of values in the last kernel.
func (b *Builder) Cells() int { return b.cells }

func (b *Builder) admit(name string) bool {
	if b.cells++; b.cells > b.limits.Cells && b.err == nil {
		b.err = &LimitError{LimitCells, b.limits.Cells, b.place(name)}
	}
	return b.err == nil
}

// seal moves the innermost container's members to the slab.
func (b *Builder) seal() notation.Node {
	last := &b.open[len(b.open)-1]
	members := b.keep(last.kind, b.pending[last.start:])
	b.open, b.pending = b.open[:len(b.open)-1], b.pending[:last.start]
	return notation.Node{Name: last.name, Kind: last.kind, Members: members}
}

func (b *Builder) keep(kind notation.Kind, members []notation.Node) []notation.Node {
	if cap(b.slab)-len(b.slab) < len(members) {
		// The nodes so far stay where they are. The new slab is for the rest, and for later kernels.
		b.slab = make([]notation.Node, 0, max(2*cap(b.slab), b.cells))
	}
	start, repeated := len(b.slab), ""
	if kind != notation.Object {
		b.slab = append(b.slab, members...)
	} else if b.slab, repeated = b.sorter.Append(b.slab, members); repeated != "" {
		b.Fail(repeated, "duplicate key or row id")
	}
	return b.slab[start:len(b.slab):len(b.slab)]
}

// place spells out where a member of the innermost container stands, with positions for lists. It
// stops at a node that may be redacted, since the keys within are a part of its value.
func (b *Builder) place(name string) string {
	var place strings.Builder
	var m matcher
	at := m.start(&b.shape.trie)
	for i, parent := range b.open {
		member := container{name: name, start: len(b.pending)}
		if i+1 < len(b.open) {
			member = b.open[i+1]
		}
		if parent.kind == notation.List {
			fmt.Fprintf(&place, "[%d]", member.start-parent.start)
		} else if member.name != "" {
			place.WriteString("." + member.name)
		}
		if parent.kind == notation.List || loosely(member.name) == "value" {
			at = m.enterAny(at)
		} else {
			at = m.enterNamed(at, member.name)
		}
		if m.matched(at, redacts, nil) != nil {
			break
		}
	}
	return strings.TrimPrefix(place.String(), ".")
}
