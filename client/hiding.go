package client

import (
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// hiding keeps the options of every id that omits or redacts, however long ago the pool forgot its
// conversation. Ids with equal options share them, so that an id costs one map entry.
type hiding struct {
	byID   map[string]*sharedOptions
	byText map[string]*sharedOptions
}

type sharedOptions struct {
	options *pb.Options
	text    string
	ids     int
}

func hides(options *pb.Options) bool { return len(options.GetOmit())+len(options.GetRedact()) > 0 }

// optionsOf returns nil for an id that hides nothing.
func (h *hiding) optionsOf(id string) *pb.Options {
	if shared := h.byID[id]; shared != nil {
		return shared.options
	}
	return nil
}

func (h *hiding) set(id string, options *pb.Options) {
	if old := h.byID[id]; old != nil {
		if proto.Equal(old.options, options) {
			return
		}
		delete(h.byID, id)
		if old.ids--; old.ids == 0 {
			delete(h.byText, old.text)
		}
	}
	if !hides(options) {
		return
	}
	text := options.String()
	if h.byText[text] == nil {
		h.byText[text] = &sharedOptions{options: options, text: text}
	}
	h.byText[text].ids++
	h.byID[strings.Clone(id)] = h.byText[text] // the id may be a slice of a whole request
}
