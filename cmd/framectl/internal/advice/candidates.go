package advice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// Each candidate costs a replay, so only the largest few of each kind are tried.
const (
	mostOmits = 6
	mostKeys  = 3
)

// candidate is options that a model is unlikely to miss.
type candidate struct {
	about   string
	options *pb.Options
	bytes   int // of the state that it touches
	saved   int
}

func largest(candidates []*candidate, most int) []*candidate {
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return b.bytes - a.bytes })
	return candidates[:min(most, len(candidates))]
}

func anywhere(name string) string { return notation.Anchor{notation.AnyDepth, name}.String() }

func (s *survey) omits() (all []*candidate) {
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		f, m, about := s.fields[name], s.meanings.of(name), ""
		switch {
		case f.needed || f.bytes == 0:
		case m == bookkeeping:
			about = "bookkeeping"
		case m == plain && f.opaque && !f.readable:
			about = "opaque ids that nothing else refers to"
		}
		if about != "" {
			all = append(all, &candidate{about: "leave out " + name + ": " + about, options: &pb.Options{Omit: []string{anywhere(name)}}, bytes: f.bytes})
		}
	}
	return largest(all, mostOmits)
}

// rounding rounds everything, unless that would also shorten numbers that were written with care and
// the long ones are in a few fields.
func (s *survey) rounding() []*candidate {
	const fewFields, coordinateDecimals = 4, 5
	long, careful, round := 0, false, map[string]uint32{}
	coordinates := map[string]uint32{}
	for name, f := range s.fields {
		switch {
		case f.decimals <= keptDecimals:
		case s.meanings.of(name) == coordinate:
			coordinates[anywhere(name)] = coordinateDecimals
		case f.decimals >= longDecimals:
			long, round[anywhere(name)] = long+1, keptDecimals
		default:
			careful = true
		}
	}
	if long == 0 {
		return nil
	}
	about := fmt.Sprintf("round long numbers to %d decimals", keptDecimals)
	if !careful || long > fewFields {
		round, about = coordinates, fmt.Sprintf("round all numbers to %d decimals", keptDecimals)
		if round[notation.AnyDepth] = keptDecimals; len(round) > 1 {
			about += ", but for coordinates"
		}
	}
	return []*candidate{{about: about, options: &pb.Options{Round: round}}}
}

func (s *survey) keys() (all []*candidate) {
	for _, pattern := range slices.Sorted(maps.Keys(s.lists)) {
		l := s.lists[pattern]
		inBookkeeping := slices.ContainsFunc(strings.Split(pattern, "."), func(name string) bool { return s.meanings.of(name) == bookkeeping })
		if len(l.keys) == 0 || l.bytes == 0 || inBookkeeping {
			continue
		}
		shortest := slices.MinFunc(slices.Collect(maps.Keys(l.keys)), func(a, b string) int { return cmp.Or(l.keys[a]-l.keys[b], cmp.Compare(a, b)) })
		all = append(all, &candidate{
			about:   fmt.Sprintf("name the rows of %s by %s, which must then always be there and unique", pattern, shortest),
			options: &pb.Options{Keys: map[string]string{pattern: shortest}}, bytes: l.bytes,
		})
	}
	return largest(all, mostKeys)
}
