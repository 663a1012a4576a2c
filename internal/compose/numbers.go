package compose

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// SameNumbers checks that a composed kernel and a request's state have the same numbers, as a
// multiset. It reads the state by itself, so it shares no fault with the code that builds kernels.
// Names and strings that spell a number count too, since a frame writes "5" as 5.
func SameNumbers(composed *notation.Node, request *pb.FrameStreamRequest) error {
	tally := tally{counts: map[string]int{}, byValue: request.GetKernel() != nil}
	state := []byte(strings.TrimPrefix(request.GetStateJson(), "\ufeff"))
	if tally.byValue {
		var err error
		if state, err = protojson.Marshal(request.GetKernel()); err != nil {
			return err
		}
	}
	if err := tally.addJSON(state); err != nil {
		return fmt.Errorf("its state: %w", err)
	}
	tally.subtract(composed)
	maps.DeleteFunc(tally.counts, func(_ string, count int) bool { return count == 0 })
	if len(tally.counts) == 0 {
		return nil
	}
	number := slices.Min(slices.Collect(maps.Keys(tally.counts)))
	if tally.counts[number] > 0 {
		return fmt.Errorf("the number %s stands more often in the state than in the composed kernel", number)
	}
	return fmt.Errorf("the number %s stands more often in the composed kernel than in the state", number)
}

type tally struct {
	counts map[string]int
	// byValue is for typed kernels, whose doubles have no spelling of their own.
	byValue bool
}

func (t tally) count(text string, by int) {
	if value := jsontext.Value(text); value.Kind() != '0' || !value.IsValid() {
		return
	}
	if t.byValue {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(f+0, 'g', -1, 64) // adding 0 turns -0 into 0
		}
	}
	t.counts[text] += by
}

func (t tally) addJSON(state []byte) error {
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(state)); ; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		t.count(token.String(), 1)
	}
}

func (t tally) subtract(n *notation.Node) {
	t.count(notation.Unquote(n.Name), -1)
	if n.Kind == notation.Rows {
		if field, err := notation.ParseAnchor(n.Text); err == nil {
			t.count(notation.Unquote(field[len(field)-1]), -len(n.Members)) // each row of the state names its id field
		}
	} else {
		t.count(notation.Unquote(n.Text), -1)
	}
	for i := range n.Members {
		t.subtract(&n.Members[i])
	}
}
