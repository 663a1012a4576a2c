// Package page writes a replay as one HTML page that needs no network.
package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kernelframe/kernelframe"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces/compose"
)

// Page collects a run. The zero Page is ready to use.
type Page struct {
	// Advice is set before Render. Nil means that none was sought, and the page then gives none.
	Advice *Advice

	wakes    []wake
	composer compose.Composer
	complete string // the last complete kernel
	costs    costs
	causes   map[[2]string]*cause
}

// wake is what the page's script is given of one frame.
type wake struct {
	Text      string `json:"text"`
	Sent      uint32 `json:"sent"`
	Full      uint32 `json:"full"`
	Reason    string `json:"reason,omitempty"`
	Detail    string `json:"detail,omitempty"`
	Transient bool   `json:"transient,omitempty"`
	// Splice makes a delta's complete kernel from the one before. A keyframe is its own.
	Splice []any `json:"splice,omitempty"`
}

// cause is why some keyframes were sent.
type cause struct {
	Reason, Anchor       string
	Count, Tokens, First int
}

// Add is the observer that takes in a frame. The complete kernel is composed from the frames' text.
func (p *Page) Add(response *pb.FrameStreamResponse) error {
	if err := p.composer.Add(response); err != nil {
		return fmt.Errorf("wake %d: %w", len(p.wakes)+1, err)
	}
	counts, complete := response.GetTokens(), string(p.composer.Complete())
	w := wake{Text: response.GetText(), Sent: counts.GetKernelSent(), Full: counts.GetKernelFull(), Detail: response.GetDetail(), Transient: response.GetTransient()}
	if response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		w.Splice = splice(p.complete, complete)
	} else {
		w.Reason = kernelframe.Reason(response.GetReason()).String()
		p.countKeyframe(w)
	}
	p.wakes, p.complete = append(p.wakes, w), complete
	return p.costs.add(response, p.composer.Kernel())
}

func (p *Page) countKeyframe(w wake) {
	if p.causes == nil {
		p.causes = map[[2]string]*cause{}
	}
	key := [2]string{w.Reason, w.Detail}
	if p.causes[key] == nil {
		p.causes[key] = &cause{Reason: w.Reason, Anchor: w.Detail, First: len(p.wakes) + 1}
	}
	p.causes[key].Count++
	p.causes[key].Tokens += int(w.Sent)
}

func (p *Page) rankedCauses() []*cause {
	return slices.SortedFunc(maps.Values(p.causes), func(a, b *cause) int { return cmp.Or(b.Tokens-a.Tokens, a.First-b.First) })
}
