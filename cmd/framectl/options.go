package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

// optionFlags give a stream's options. They add up, so that pasting more can never undo a redaction.
type optionFlags struct {
	Options []string `group:"Options" sep:"none" placeholder:"JSON" help:"The stream's options, as protojson. This and the next four may be repeated, and add up."`
	Omit    []string `group:"Options" sep:"none" placeholder:"PATTERN" help:"Leave out what the pattern matches."`
	Redact  []string `group:"Options" sep:"none" placeholder:"PATTERN" help:"Hide the value of what the pattern matches."`
	Round   []string `group:"Options" sep:"none" placeholder:"PATTERN=N" help:"Round the numbers at or beneath the pattern to N decimals."`
	Keys    []string `group:"Options" sep:"none" placeholder:"PATTERN=FIELD" help:"Name the rows of a list by a field."`
}

// parse returns the options that the flags come to.
func (f *optionFlags) parse() (*pb.Options, error) {
	all := &pb.Options{Round: map[string]uint32{}, Keys: map[string]string{}}
	for _, text := range f.Options {
		options := &pb.Options{}
		if err := protojson.Unmarshal([]byte(cmp.Or(text, "{}")), options); err != nil {
			return nil, fmt.Errorf("--options: %w", err)
		}
		all = traces.Override(all, options)
	}
	all.Omit, all.Redact = union(all.Omit, f.Omit), union(all.Redact, f.Redact)
	for _, given := range f.Round {
		pattern, number := cutAtLastEquals(given)
		decimals, err := strconv.ParseUint(number, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("--round %q: give a pattern and a number of decimals, as in '**=2'", given)
		}
		all.Round[pattern] = uint32(decimals)
	}
	for _, given := range f.Keys {
		pattern, field := cutAtLastEquals(given)
		if field == "" {
			return nil, fmt.Errorf("--keys %q: give a pattern and a field, as in orders=ref", given)
		}
		all.Keys[pattern] = field
	}
	return all, nil
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// cutAtLastEquals allows for an equals sign in a pattern's quoted name.
func cutAtLastEquals(s string) (before, after string) {
	if at := strings.LastIndex(s, "="); at >= 0 {
		return s[:at], s[at+1:]
	}
	return s, ""
}
