package notation

import (
	"math"
	"slices"
	"unsafe"

	"github.com/kernelframe/kernelframe/internal/buffers"
)

// Page is a complete rendering, with where the text of each Shared container stands in it. Such a
// container's value never changes, so the next rendering can copy its text. The zero Page is empty.
type Page struct {
	text    []byte
	entries []entry // each is followed by those within it
	tables  uint64  // that have been numbered
}

// entry is the text of one container, from its indent to the end of its last line.
type entry struct {
	id         *Node
	table      uint64 // rows with the same number have the same columns; 0 outside a table
	start, end int32
	lines      int32
	within     int32 // entries
	depth      uint16
}

// LeastPage is the size of the smallest rendering that is quicker to copy from than to write again.
const LeastPage = 2 << 10

// Bytes returns the memory that the page keeps, beside the nodes that it points at.
func (p *Page) Bytes() int { return cap(p.text) + cap(p.entries)*int(unsafe.Sizeof(entry{})) }

// SharedApart counts the nodes within n's Shared containers that an equal tree has in other memory.
// A page of n keeps those alive.
func SharedApart(n, equal *Node) int { return countApart(n, equal, false) }

func countApart(n, equal *Node, shared bool) (count int) {
	if len(n.Members) == 0 || SameMemory(n, equal) {
		return 0
	}
	if shared = shared || n.Shared; shared {
		count = len(n.Members)
	}
	for i := range n.Members {
		count += countApart(&n.Members[i], &equal.Members[i], shared)
	}
	return count
}

// copier is a Writer's way through an earlier page.
type copier struct {
	earlier  *Page // nil unless the writer is to copy from a page and make the next
	next     int   // the entry that is likely to be wanted
	index    map[*Node]int
	missed   int
	entries  []entry // of the text being written
	tables   uint64
	inShared bool
}

// KeyframeAfter writes what Keyframe does, copying what it can from an earlier page. The buffer must be
// empty. With no page, it makes none either.
func (w *Writer) KeyframeAfter(earlier *Page, root *Node) {
	clear(w.entries)
	if w.copier = (copier{earlier: earlier, index: w.index, entries: w.entries[:0]}); earlier != nil {
		w.tables = earlier.tables
	}
	w.Keyframe(root)
	w.earlier = nil
	clear(w.index)
}

// CopyPage overwrites dst with the page that KeyframeAfter wrote.
func (w *Writer) CopyPage(dst *Page) {
	if len(w.Buf) > math.MaxInt32 || len(w.entries) == 0 {
		*dst = Page{}
		return
	}
	clear(dst.entries[min(len(w.entries), len(dst.entries)):])
	*dst = Page{buffers.Keep(dst.text, w.Buf), buffers.Keep(dst.entries, w.entries), w.tables}
}

// idOf returns what a shared container is known by, or nil for any other node.
func (c *copier) idOf(n *Node) *Node {
	if c.earlier == nil || len(n.Members) == 0 || !c.inShared && !n.Shared {
		return nil
	}
	return &n.Members[0]
}

// findEntry returns the entry of a shared container in the earlier page, and those within it.
func (c *copier) findEntry(id *Node) []entry {
	if id == nil {
		return nil
	}
	all := c.earlier.entries
	near := all[c.next:min(c.next+8, len(all))]
	if at := slices.IndexFunc(near, func(e entry) bool { return e.id == id }); at >= 0 {
		c.next += at
	} else if at, found := c.lookUp(id); found {
		c.next = at
	} else {
		return nil
	}
	start := c.next
	c.next += 1 + int(all[start].within)
	return all[start:c.next]
}

// lookUp finds an entry that is not near. A row that the last frame changed has none, so the entries are
// indexed only once writing rows again has cost about as much.
func (c *copier) lookUp(id *Node) (at int, found bool) {
	all := c.earlier.entries
	if c.missed++; c.missed == 1+len(all)/4 {
		if c.index == nil {
			c.index = make(map[*Node]int, len(all))
		}
		for i := range all {
			c.index[all[i].id] = i
		}
	}
	at, found = c.index[id]
	return at, found
}

// row writes a member's lines: from the earlier page, if they stood there in the same way.
func (w *Writer) row(row *Node, made entry, earlier []entry) {
	at, lines, inShared := len(w.entries), w.lines, w.inShared
	if made.id == nil {
		w.writeRow(row, int(made.depth), made.table != 0)
		return
	}
	made.start = int32(len(w.Buf))
	w.entries = buffers.Push(w.entries, made)
	if len(earlier) > 0 && earlier[0].depth == made.depth && (earlier[0].table == 0) == (made.table == 0) {
		w.Buf, w.lines = append(w.Buf, w.earlier.text[earlier[0].start:earlier[0].end]...), lines+int(earlier[0].lines)
		shift := made.start - earlier[0].start
		for _, inner := range earlier[1:] {
			inner.start, inner.end = inner.start+shift, inner.end+shift
			w.entries = buffers.Push(w.entries, inner)
		}
	} else {
		w.inShared = true
		w.writeRow(row, int(made.depth), made.table != 0)
		w.inShared = inShared
	}
	e := &w.entries[at]
	e.end, e.lines, e.within = int32(len(w.Buf)), int32(w.lines-lines), int32(len(w.entries)-at-1)
}
