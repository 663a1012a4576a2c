package service

import (
	"fmt"
	"slices"

	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
)

func readPanes(given []*pb.Pane) ([]encoder.Pane, error) {
	if err := atMost("panes", len(given), maxPanes); err != nil || len(given) == 0 {
		return nil, err
	}
	panes := make([]encoder.Pane, len(given))
	var restated []kernel.Anchor
	for i, pane := range given {
		start := len(restated)
		if err := atMost("restates", start+len(pane.GetRestates()), maxRestates); err != nil {
			return nil, err
		}
		for j, text := range pane.GetRestates() {
			anchor, err := kernel.ParseAnchor(text)
			if err == nil {
				err = checkNotRestated(anchor, restated)
			}
			if err != nil {
				return nil, invalid(fmt.Sprintf("panes[%d].restates[%d]", i, j), fmt.Sprintf("%q: %v", kernel.Shorten(text), err))
			}
			restated = append(restated, anchor)
		}
		panes[i] = encoder.Pane{Title: pane.GetTitle(), Body: pane.GetBody(), Restates: restated[start:]}
	}
	return panes, nil
}

// checkNotRestated keeps each fact to two appearances. An anchor repeats those above and beneath it.
func checkNotRestated(anchor kernel.Anchor, restated []kernel.Anchor) error {
	for _, earlier := range restated {
		if shared := min(len(anchor), len(earlier)); slices.Equal(anchor[:shared], earlier[:shared]) {
			return fmt.Errorf("repeated anchor: %s is restated already", kernel.Shorten(earlier.String()))
		}
	}
	return nil
}
