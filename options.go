package kernelframe

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/encoder"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/kernel"
)

// Options say how frames are made. The zero Options are the server's defaults.
type Options struct {
	Policy    Policy
	Encoding  Encoding
	Tokenizer Tokenizer
	// RefreshAfter is how many deltas in a row are followed by a keyframe: 30 if it is 0, or Never.
	RefreshAfter int
	// Sections fixes the top-level keys of JSON state, and their order. A missing or null one is UNKNOWN.
	Sections []string
	// Keys maps the anchor of a list to the field that identifies its rows.
	Keys map[string]string
	// Omit leaves out what its patterns match, and Redact hides its value. A pattern is an anchor in which
	// * is any one member or list element, and ** any depth.
	Omit, Redact []string
	// Round maps a pattern to the decimals that the numbers at or beneath it are rounded to.
	Round map[string]int
	// Resume allows a delta from any transcript that composes, whichever session wrote it.
	Resume bool
	// Prices are those that the Checkpointed policy plans with. Nil means 0.1 and 1.25.
	Prices *Prices
}

// Prices are those of a token read from the provider's cache and written to it, over the input price.
type Prices = encoder.Prices

// DefaultPrices are those of most providers.
func DefaultPrices() Prices { return Prices{Read: 0.1, Write: 1.25} }

// Never, as RefreshAfter, lets deltas go on without a keyframe.
const Never = -1

// Policy says what the model still has when it reads a frame.
type Policy int32

// The policies.
const (
	ConversationCached Policy = iota + 1 // earlier frames stay in the prompt, and are cached; the default
	Conversation                         // they stay, uncached
	StatelessRedraw                      // the model keeps nothing, so every frame is a transient keyframe
	Checkpointed                         // frames are transient until keeping one is cheaper
)

// Encoding is the form of deltas.
type Encoding = encoder.Encoding

// The encodings.
const (
	Fields  = encoder.Fields  // a line for each moved field; the default for a Source
	Compact = encoder.Compact // grouped, with changes of shape too; the default for JSON
)

// Tokenizer is the vocabulary of the token counts, which also decide whether a delta is cheaper than a keyframe.
type Tokenizer int32

// The tokenizers.
const (
	CL100K Tokenizer = iota + 1 // the default
	O200K
)

// Limits bound one wake. A zero field has its default.
type Limits struct {
	Depth         int // objects and arrays inside one another; at most 512
	Cells         int // values of every kind
	RenderedBytes int // the complete kernel together with the panes
}

// DefaultLimits returns the limits of a server with no flags.
func DefaultLimits() Limits {
	return Limits{Depth: kernel.DefaultLimits.Depth, Cells: kernel.DefaultLimits.Cells, RenderedBytes: 8 << 20}
}

func (l Limits) kernel() kernel.Limits {
	depth := min(cmp.Or(l.Depth, kernel.DefaultLimits.Depth), notation.MaxDepth)
	return kernel.Limits{Depth: depth, Cells: cmp.Or(l.Cells, kernel.DefaultLimits.Cells)}
}

// The most entries in each list of a wake. Each multiplies the work, and no real use comes near them.
const (
	MaxSections = 1024
	MaxPatterns = 256 // in each of Keys, Omit, Redact and Round
	MaxPanes    = 1024
	MaxRestates = 256 // in all panes together
)

// checkedOptions have their defaults filled in, share nothing with the caller, and never change.
type checkedOptions struct {
	Options
	shape      *kernel.Shape
	hides      func(*notation.Node) bool
	vocabulary *tokens.Vocabulary
	bytes      int // an upper bound on their memory
}

// check returns the options ready for use. That is last itself, if they have not changed.
func (o Options) check(last *checkedOptions) (*checkedOptions, error) {
	o.Policy, o.Tokenizer = cmp.Or(o.Policy, ConversationCached), cmp.Or(o.Tokenizer, CL100K)
	o.RefreshAfter = max(cmp.Or(o.RefreshAfter, encoder.DefaultRefreshAfter), Never)
	prices := DefaultPrices()
	if o.Prices != nil {
		prices = *o.Prices
	}
	if last != nil && prices == *last.Prices && o.equal(&last.Options) {
		return last, nil
	}
	if err := cmp.Or(
		known("options.policy", o.Policy, Checkpointed),
		known("options.encoding", o.Encoding, Compact),
		known("options.tokenizer", o.Tokenizer, O200K),
		aPrice("options.cache_read_price", prices.Read),
		aPrice("options.cache_write_price", prices.Write),
		atMost("options.sections", len(o.Sections), MaxSections),
		atMost("options.keys", len(o.Keys), MaxPatterns),
		atMost("options.omit", len(o.Omit), MaxPatterns),
		atMost("options.redact", len(o.Redact), MaxPatterns),
		atMost("options.round", len(o.Round), MaxPatterns),
	); err != nil {
		return nil, err
	}
	shape, err := kernel.NewShape(kernel.Declaration{Sections: o.Sections, Keys: o.Keys, Omit: o.Omit, Redact: o.Redact, Round: o.Round})
	if err != nil {
		return nil, fmt.Errorf("options.%w", err)
	}
	load := tokens.CL100K
	if o.Tokenizer == O200K {
		load = tokens.O200K
	}
	vocabulary, err := load()
	o.Sections, o.Keys, o.Prices = slices.Clone(o.Sections), maps.Clone(o.Keys), new(prices)
	o.Omit, o.Redact, o.Round = slices.Clone(o.Omit), slices.Clone(o.Redact), maps.Clone(o.Round)
	return &checkedOptions{o, shape, shape.Hides, vocabulary, o.bytes()}, err
}

func (o *Options) equal(other *Options) bool {
	return o.Policy == other.Policy && o.Encoding == other.Encoding && o.Tokenizer == other.Tokenizer &&
		o.RefreshAfter == other.RefreshAfter && o.Resume == other.Resume && slices.Equal(o.Sections, other.Sections) && maps.Equal(o.Keys, other.Keys) &&
		slices.Equal(o.Omit, other.Omit) && slices.Equal(o.Redact, other.Redact) && maps.Equal(o.Round, other.Round)
}

// bytes counts each name twice, as given and as written. Each name of a pattern is a step in a trie too.
func (o *Options) bytes() (total int) {
	for _, section := range o.Sections {
		total += 2*len(section) + 96
	}
	for _, field := range o.Keys {
		total += 2 * len(field)
	}
	for _, pattern := range slices.Concat(o.Omit, o.Redact, slices.Collect(maps.Keys(o.Round)), slices.Collect(maps.Keys(o.Keys))) {
		total += 4*len(pattern) + 256*strings.Count(pattern, ".") + 512
	}
	return total
}

func known[Enum ~int32](place string, value, last Enum) error {
	if value < 0 || value > last {
		return &kernel.InputError{Place: place, Problem: fmt.Sprintf("unknown enum value %d", value)}
	}
	return nil
}

func aPrice(place string, price float64) error {
	if !(price >= 0) || math.IsInf(price, 0) {
		return &kernel.InputError{Place: place, Problem: "a price must be a number, 0 or more"}
	}
	return nil
}

func atMost(place string, count, most int) error {
	if count > most {
		return &kernel.LimitError{Limit: kernel.LimitEntries, Max: most, Place: place}
	}
	return nil
}

// within says which part of a wake an error is about.
func within(part string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", part, err)
}
