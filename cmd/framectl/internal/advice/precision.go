package advice

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/traces"
)

const (
	leastDecimals = 6     // as many as an exchange rate or a map has
	noise         = 1e-12 // numbers that are this close, for their size, differ only by binary arithmetic
)

// precision finds the decimals that keep apart all the numbers of a turn and of the turn before.
type precision struct {
	before, now []float64
	decimals    int
	example     string // the number with the most decimals
}

func (p *precision) add(root *notation.Node) {
	p.before, p.now = p.now, []float64{0}
	p.visit(root)
	all := slices.Concat(p.before, p.now)
	slices.Sort(all)
	for i := 1; i < len(all); i++ {
		if gap := all[i] - all[i-1]; gap < 1 && gap > noise*max(1, math.Abs(all[i])) {
			p.decimals = max(p.decimals, 1-int(math.Floor(math.Log10(gap)))) // the gap keeps two digits
		}
	}
}

func (p *precision) visit(node *notation.Node) {
	for i := range node.Members {
		if member := &node.Members[i]; member.Kind != notation.Scalar && member.Kind != notation.Lines {
			p.visit(member)
		} else if notation.ReadsAsNumber(member.Text) {
			value, _ := strconv.ParseFloat(member.Text, 64) // one that is out of range is far from all others
			if p.now = append(p.now, value); len(member.Text) < 32 && decimalsOf(member.Text) > decimalsOf(p.example) {
				p.example = strings.Clone(member.Text)
			}
		}
	}
}

func (p *precision) rounding() []Choice {
	decimals := max(p.decimals, leastDecimals)
	options := &pb.Options{Round: map[string]uint32{notation.AnyDepth: uint32(decimals)}}
	rounded, err := traces.Tree(&kernel.Builder{}, &pb.FrameStreamRequest{Options: options, State: &pb.FrameStreamRequest_StateJson{StateJson: `{"n":` + p.example + "}"}})
	if err != nil || decimalsOf(p.example) <= decimals {
		return nil
	}
	about := fmt.Sprintf("%s becomes %s, and every move in the trace still shows", p.example, rounded.Members[0].Text)
	return []Choice{{Flag: flag("round", fmt.Sprint(notation.AnyDepth, "=", decimals)), About: about, least: leastShare, options: options}}
}

// decimalsOf counts the digits after the point of a number that has no exponent.
func decimalsOf(number string) int {
	if _, fraction, _ := strings.Cut(number, "."); !strings.ContainsAny(fraction, "eE") {
		return len(fraction)
	}
	return 0
}
