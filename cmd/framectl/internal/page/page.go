// Package page writes a replay as one HTML page that needs no network.
package page

import (
	"bytes"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/advice"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces/compose"
)

// Page collects a run. The zero Page is ready to use.
type Page struct {
	// Advice is set before Render. Nil means that none was sought, and the page then gives none.
	Advice *advice.Advice

	turns    []turn
	composer compose.Composer
	complete []rune // the last complete kernel
}

// turn is what the page's script is given of one frame.
type turn struct {
	Text      string `json:"text"`
	Sent      uint32 `json:"sent"`
	Full      uint32 `json:"full"`
	Reason    string `json:"reason,omitempty"`
	Detail    string `json:"detail,omitempty"`
	Transient bool   `json:"transient,omitempty"`
	// Splice makes a delta's complete kernel from the one before. A keyframe is its own.
	Splice []any `json:"splice,omitempty"`
}

// Add takes in a frame. The complete kernel is composed from the frames' text.
func (p *Page) Add(response *pb.FrameStreamResponse) error {
	if err := p.composer.Add(response); err != nil {
		return err
	}
	counts, complete := response.GetTokens(), bytes.Runes(p.composer.Complete())
	t := turn{Text: response.GetText(), Sent: counts.GetKernelSent(), Full: counts.GetKernelFull(), Detail: response.GetDetail(), Transient: response.GetTransient()}
	if response.GetKind() == pb.FrameKind_FRAME_KIND_DELTA {
		t.Splice = splice(p.complete, complete)
	} else {
		t.Reason = kernelframe.Reason(response.GetReason()).String()
	}
	p.turns, p.complete = append(p.turns, t), complete
	return nil
}

// reasonMeans says why a keyframe was sent, by the name of its reason.
var reasonMeans = map[string]string{
	"open":              "it is the first frame",
	"stateless_redraw":  "the policy chose to send no deltas",
	"options_changed":   "the options changed",
	"not_held":          "earlier frames had left the history",
	"refresh":           "enough deltas had piled up",
	"structural_change": "the state changed shape",
	"wire_unsafe":       "a changed value has a line break or a control character",
	"not_smaller":       "a delta would have been no shorter",
	"guard_tripped":     "a check refused the first draft. The frame is right, but please report this",
}
