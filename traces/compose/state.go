package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/traces"
)

// SameState checks that a composed kernel says exactly what a request's state is, but for key order,
// whether a row's name was a string or a number, and the UNKNOWN marker. It reads the state by itself,
// so it shares no fault with the code that builds kernels.
//
// A request without options keeps its stream's, which may declare any section. So its missing and
// null sections may be UNKNOWN. With options, exactly the declared ones must be.
//
// The state is first cut as the request's options say.
func SameState(composed *notation.Node, request *pb.FrameStreamRequest) error {
	return (&comparison{root: composed, anySection: request.GetOptions() == nil}).state(request)
}

// SameState checks the composed kernel as the function does, as far as its format tells values apart.
// Any missing section may be UNKNOWN, since the frames may have been made with sections declared.
func (c *Composer) SameState(request *pb.FrameStreamRequest) error {
	return (&comparison{root: c.Kernel(), anySection: true, format1: c.reader.Format1}).state(request)
}

// comparison takes what it has matched out of the state, so that what is left over was not shown.
type comparison struct {
	root       *notation.Node
	anySection bool // may be declared
	format1    bool
	redacts    bool
	path       []string
}

const sameOptions = "give the options that the frames were made with"

func (c *comparison) state(request *pb.FrameStreamRequest) error {
	root, cuts := c.root, traces.Declaration(request)
	remarks, wholeList := strings.CutPrefix(root.Text, notation.WholeList)
	sections, err := c.sections(request, wholeList)
	c.redacts = len(cuts.Redact) > 0
	wantedRemarks := ""
	if err == nil && len(cuts.Omit)+len(cuts.Redact)+len(cuts.Round) > 0 {
		sections, wantedRemarks, err = cutSections(sections, cuts, request.GetKernel() != nil)
	}
	if err != nil {
		return err
	}
	if remarks != wantedRemarks {
		return errors.New("the frames and the options differ in what is left out or rounded: " + sameOptions)
	}
	if request.GetKernel() != nil {
		return c.value(root, sections)
	}
	declared := cuts.Sections
	if c.anySection {
		declared = nil
	}
	for i := 0; c.anySection && i < len(root.Members); i++ {
		if section := &root.Members[i]; section.Text == notation.Unknown {
			declared = append(declared, notation.Unquote(section.Name))
		}
	}
	for _, name := range declared {
		if section := sections[name]; section == nil || section == literal("null") {
			sections[name] = notation.Unknown
		}
	}
	return c.value(root, sections)
}

func (c *comparison) sections(request *pb.FrameStreamRequest, wholeList bool) (map[string]any, error) {
	if typed := request.GetKernel(); typed != nil {
		return traces.TypedState(typed), nil
	}
	state, err := readJSON(request.GetStateJson())
	if err != nil {
		return nil, errors.New("its state: broken JSON") // the decoder's error would quote it
	}
	sections, isObject := state.(map[string]any)
	if !isObject {
		sections = map[string]any{"items": state}
	}
	if !c.format1 && isObject == wholeList {
		return nil, errors.New("only one of the composed kernel and the state is a list at the top level")
	}
	return sections, nil
}

func (c *comparison) value(n *notation.Node, want any) error {
	object, isObject := want.(map[string]any)
	list, isList := want.([]any)
	switch {
	case isObject && (n.Kind == notation.Object || n.Kind == notation.Sections):
		return c.object(n, object)
	case isList && (n.Kind == notation.List || n.Kind == notation.Rows) && len(list) == len(n.Members):
		return c.list(n, list)
	case n.Kind == notation.Lines && want == notation.JoinLines(n), n.Kind == notation.Scalar && c.spells(n.Text, want):
		return nil
	case n.Kind == notation.Lines:
		return c.differs("other text", want)
	case n.Kind == notation.Scalar:
		return c.differs(n.Text, want)
	case n.Kind == notation.List || n.Kind == notation.Rows:
		return c.differs(describe(make([]any, len(n.Members))), want)
	}
	return c.differs("an object", want)
}

func (c *comparison) object(n *notation.Node, want map[string]any) error {
	for i := range n.Members {
		member := &n.Members[i]
		key := notation.Unquote(member.Name)
		c.path = append(c.path, "."+member.Name)
		if err := c.value(member, want[key]); err != nil {
			return err
		}
		delete(want, key)
		c.path = c.path[:len(c.path)-1]
	}
	if len(want) == 0 {
		return nil
	}
	key := slices.Min(slices.Collect(maps.Keys(want)))
	c.path = append(c.path, "."+notation.Name(key))
	return c.differs("nothing", want[key])
}

func (c *comparison) list(n *notation.Node, want []any) (err error) {
	for i := 0; i < len(want) && err == nil; i++ {
		if member := &n.Members[i]; n.Kind == notation.Rows {
			if c.path = append(c.path, "."+member.Name); c.redacts { // frames that were not cut may name a row by a secret
				c.path[len(c.path)-1] = "[" + strconv.Itoa(i) + "]"
			}
			err = c.namedRow(member, notation.ParseField(n.Text), want[i])
		} else {
			c.path = append(c.path, "["+strconv.Itoa(i)+"]")
			err = c.value(member, want[i])
		}
		c.path = c.path[:len(c.path)-1]
	}
	return err
}

func (c *comparison) namedRow(n *notation.Node, field notation.Field, want any) error {
	row, _ := want.(map[string]any)
	holder := row
	if field.Object != "" {
		holder, _ = row[notation.Unquote(field.Object)].(map[string]any)
	}
	name, id := notation.Unquote(n.Name), holder[notation.Unquote(field.Name)]
	if id != name && (id != literal(name) || !notation.ReadsAsNumber(name)) {
		return c.differs("this name in the field "+field.String(), id)
	}
	if delete(holder, notation.Unquote(field.Name)); !c.format1 {
		if n.Kind != notation.Object {
			return c.differs("a value", row)
		}
		if field.Object != "" && len(holder) == 0 {
			delete(row, notation.Unquote(field.Object))
		}
	}
	return c.value(n, row)
}

// spells reports whether a scalar, as written, stands for the state's value.
func (c *comparison) spells(text string, want any) bool {
	empty := func(written string) bool { return text == written || c.format1 && text == notation.None }
	switch v := want.(type) {
	case map[string]any:
		return len(v) == 0 && empty(notation.EmptyObject)
	case []any:
		return len(v) == 0 && empty(notation.EmptyList)
	case traces.TypedScalar:
		shown, shownErr := strconv.ParseFloat(text, 64)
		number, err := strconv.ParseFloat(v.Text, 64)
		return text == v.Text || shownErr == nil && err == nil && shown == number
	case literal:
		return text == string(v)
	case string:
		return notation.Unquote(text) == v && (readsAsString(text) || c.format1 && (text == notation.None || notation.ReadsAsNumber(text)))
	}
	return false
}

func readsAsString(text string) bool {
	switch text {
	case "", "true", "false", "null", "Infinity", "-Infinity", notation.None, notation.EmptyList, notation.EmptyObject, notation.Redacted, notation.Omitted:
		return false
	}
	return !notation.ReadsAsNumber(text)
}

func (c *comparison) differs(shown string, want any) error {
	anchor := cmp.Or(strings.TrimPrefix(strings.Join(c.path, ""), "."), "the top level")
	if c.redacts || hasRedacted(c.root) {
		return fmt.Errorf("%s: the composed kernel and the state differ. Neither is quoted, since it may be redacted; %s", notation.Shorten(anchor), sameOptions)
	}
	return fmt.Errorf("%s: the composed kernel has %s, and the state has %s",
		notation.Shorten(anchor), notation.Shorten(shown), notation.Shorten(describe(want)))
}

func describe(value any) string {
	switch v := value.(type) {
	case nil:
		return "nothing"
	case map[string]any:
		return "an object"
	case []any:
		return fmt.Sprintf("a list of %d", len(v))
	case string:
		return notation.Quote(v)
	case traces.TypedScalar:
		return v.Text
	}
	return fmt.Sprint(value)
}
