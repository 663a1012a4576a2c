package encoder

import (
	"github.com/kernelframe/kernelframe/internal/buffers"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// change is how one node differs from the reader's. Both encodings are written from a tree of them.
type change struct {
	action action
	// flat says that the change fits on a row's line in a table: it sets cells, and nothing else.
	flat bool
	// restyled says that the rows are named differently now.
	restyled bool
	// sized asks for the size of a collection to be stated, even if no member comes or goes.
	sized    bool
	selector *selector      // of an unnamed row
	position int            // of that row, in the held list
	size     int            // see cost
	node     *notation.Node // as it is now
	held     *notation.Node // as the reader has it
	steps    []step         // of an edit: the changes to which members there are, and their order
	within   []change       // of an edit: the members that changed in themselves
}

type action uint8

const (
	keep    action = iota
	set            // a cell has a new value
	replace        // a container is given whole
	edit           // a container changes in parts
)

// step adds, removes or moves some members.
type step struct {
	verb     verb
	place    place
	after    *notation.Node // with the place afterMember
	members  []notation.Node
	replaces []notation.Node // the lines that an edit of a text takes out, or the member whose words it changes
	rewords  bool            // it is an edit by words, and verb is its whole line
}

type verb string

const (
	added      verb = "added"
	removed    verb = "removed"
	moved      verb = "moved"
	notThere   verb = "not there now"
	stillThere verb = "still there, unchanged"
	unreported verb = "no longer reported"
)

// place is where a step happens, if that needs telling.
type place string

const (
	atStart     place = " at start"
	atEnd       place = " at end"
	afterMember place = " after "
	inOrder     place = " in sorted order"
)

// slab hands out slices that stay valid until it is reset, from memory that is reused.
type slab[T any] struct{ items []T }

func (s *slab[T]) reset()     { s.items = s.items[:0] }
func (s *slab[T]) mark() int  { return len(s.items) }
func (s *slab[T]) add(item T) { s.items = buffers.Push(s.items, item) }

// since returns what was added after a mark.
func (s *slab[T]) since(mark int) []T { return s.items[mark:len(s.items):len(s.items)] }

// moveTo hands what was added after a mark over to another slab.
func (s *slab[T]) moveTo(other *slab[T], mark int) []T {
	start := other.mark()
	other.items = append(other.items, s.items[mark:]...)
	s.items = s.items[:mark]
	return other.since(start)
}
