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
		return c.value(nil, root, sections)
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
	return c.value(nil, root, sections)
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

// value compares the node at a path.
func (c *comparison) value(path []string, n *notation.Node, want any) (err error) {
	object, isObject := want.(map[string]any)
	list, isList := want.([]any)
	switch n.Kind {
	case notation.Scalar:
		return c.expect(c.spells(n.Text, want), path, n.Text, want)
	case notation.Lines:
		return c.expect(want == notation.JoinLines(n), path, "other text", want)
	case notation.Object, notation.Sections:
		err = c.expect(isObject, path, "an object", want)
		for i := 0; i < len(n.Members) && err == nil; i++ {
			key := notation.Unquote(n.Members[i].Name)
			err = c.value(append(path, "."+n.Members[i].Name), &n.Members[i], object[key])
			delete(object, key)
		}
		if err != nil || len(object) == 0 {
			return err
		}
		key := slices.Min(slices.Collect(maps.Keys(object)))
		return c.expect(false, append(path, "."+notation.Name(key)), "nothing", object[key])
	}
	err = c.expect(isList && len(list) == len(n.Members), path, "a list of "+strconv.Itoa(len(n.Members)), want)
	for i := 0; i < len(list) && err == nil; i++ {
		member, step := &n.Members[i], "["+strconv.Itoa(i)+"]"
		if n.Kind == notation.List {
			err = c.value(append(path, step), member, list[i])
			continue
		} else if !c.redacts { // frames that were not cut may name a row by a secret
			step = "." + member.Name
		}
		err = c.namedRow(append(path, step), member, notation.ParseField(n.Text), list[i])
	}
	return err
}

func (c *comparison) namedRow(path []string, n *notation.Node, field notation.Field, want any) error {
	row, _ := want.(map[string]any)
	holder := row
	if field.Object != "" {
		holder, _ = row[notation.Unquote(field.Object)].(map[string]any)
	}
	name, id := notation.Unquote(n.Name), holder[notation.Unquote(field.Name)]
	if err := cmp.Or(c.expect(id == name || id == literal(name) && notation.ReadsAsNumber(name), path, "this name in the field "+field.String(), id),
		c.expect(c.format1 || n.Kind == notation.Object, path, "a value", row)); err != nil {
		return err
	}
	if delete(holder, notation.Unquote(field.Name)); !c.format1 && field.Object != "" && len(holder) == 0 {
		delete(row, notation.Unquote(field.Object))
	}
	return c.value(path, n, row)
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
		return notation.Unquote(text) == v && (traces.ReadsAsString(text) || c.format1 && (text == notation.None || notation.ReadsAsNumber(text)))
	}
	return false
}

// expect says where and how the two differ, unless they are the same.
func (c *comparison) expect(same bool, path []string, shown string, want any) error {
	if same {
		return nil
	}
	anchor := cmp.Or(strings.TrimPrefix(strings.Join(path, ""), "."), "the top level")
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
