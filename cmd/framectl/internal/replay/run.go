// Package replay sends turns to a frame service, and reports what came back.
package replay

import (
	"maps"
	"slices"
	"strings"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

// Run is a trace on its way through a service.
type Run struct {
	Service  pb.FrameServiceClient
	Trace    *traces.Trace
	Options  *pb.Options
	Patterns Patterns
}

// Patterns has how each pattern of a run has fared, by its spelling in a response.
type Patterns map[string]struct{ matched, lapsed bool }

// Add notes which patterns of some options a frame's state has matched.
func (p Patterns) Add(options *pb.Options, frame *pb.FrameStreamResponse) {
	for option, patterns := range map[string][]string{
		"omit": options.GetOmit(), "redact": options.GetRedact(),
		"round": slices.Collect(maps.Keys(options.GetRound())), "keys": slices.Collect(maps.Keys(options.GetKeys())),
	} {
		for _, pattern := range patterns {
			spelled := option + ": " + pattern
			fared, matches := p[spelled], !slices.Contains(frame.GetUnmatched(), spelled)
			fared.matched, fared.lapsed = fared.matched || matches, fared.lapsed || fared.matched && !matches
			p[spelled] = fared
		}
	}
}

// Warnings names each pattern that has matched nothing, and each that hid something and then stopped.
func (p Patterns) Warnings() (warnings []string) {
	for _, spelled := range slices.Sorted(maps.Keys(p)) {
		if option, pattern, _ := strings.Cut(spelled, ": "); !p[spelled].matched {
			warnings = append(warnings, "the "+option+" pattern "+pattern+" matched nothing in the trace, so it had no effect")
		} else if p[spelled].lapsed && (option == "omit" || option == "redact") {
			warnings = append(warnings, "the "+option+" pattern "+pattern+" stopped matching in the trace: check that what it hid has not moved")
		}
	}
	return warnings
}
