package kernelframe

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/kernel"
)

// Pane is text to show after the kernel. Its lines are quoted, so it cannot pose as a frame.
type Pane struct {
	Title, Body string
	// Restates are the anchors of facts to repeat beside the text, such as "budget.remaining".
	Restates []string
}

func readPanes(given []Pane) ([]guards.Pane, error) {
	if err := atMost("panes", len(given), MaxPanes); err != nil || len(given) == 0 {
		return nil, err
	}
	panes := make([]guards.Pane, len(given))
	var restated []notation.Anchor
	for i, pane := range given {
		if !utf8.ValidString(pane.Title) || !utf8.ValidString(pane.Body) {
			return nil, &kernel.InputError{Place: fmt.Sprintf("panes[%d]", i), Problem: "invalid UTF-8"}
		}
		start := len(restated)
		if err := atMost("restates", start+len(pane.Restates), MaxRestates); err != nil {
			return nil, err
		}
		for j, text := range pane.Restates {
			anchor, err := notation.ParseAnchor(text)
			if err == nil {
				err = checkNotRestated(anchor, restated)
			}
			if err != nil {
				return nil, &kernel.InputError{Place: fmt.Sprintf("panes[%d].restates[%d]", i, j), Problem: fmt.Sprintf("%q: %v", notation.Shorten(text), err)}
			}
			restated = append(restated, anchor)
		}
		panes[i] = guards.Pane{Title: pane.Title, Body: pane.Body, Restates: restated[start:]}
	}
	return panes, nil
}

// checkNotRestated keeps each fact to two appearances. An anchor repeats those above and beneath it.
func checkNotRestated(anchor notation.Anchor, restated []notation.Anchor) error {
	for _, earlier := range restated {
		if shared := min(len(anchor), len(earlier)); slices.Equal(anchor[:shared], earlier[:shared]) {
			return fmt.Errorf("repeated anchor: %s is restated already", notation.Shorten(earlier.String()))
		}
	}
	return nil
}
