package service

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/kernelframe/kernelframe/encoder"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/tokens"
)

// options are a stream's checked options, with the defaults filled in. They are never changed.
type options struct {
	settings
	sections []string
	keys     map[string]string
	shape    *kernel.Shape
}

type settings struct {
	policy       pb.CachePolicy
	encoding     pb.Encoding // its default depends on each request's form of state
	tokenizer    pb.Tokenizer
	refreshAfter uint32
}

var defaultOptions = &options{settings: settingsOf(nil), shape: &kernel.Shape{}}

func settingsOf(given *pb.Options) settings {
	s := settings{
		policy:       cmp.Or(given.GetPolicy(), pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED),
		encoding:     given.GetEncoding(),
		tokenizer:    cmp.Or(given.GetTokenizer(), pb.Tokenizer_TOKENIZER_CL100K),
		refreshAfter: encoder.DefaultRefreshAfter,
	}
	if given != nil && given.RefreshAfter != nil {
		s.refreshAfter = given.GetRefreshAfter()
	}
	return s
}

// replacedBy returns the options that given asks for, or o itself if they are the same.
func (o *options) replacedBy(given *pb.Options) (*options, error) {
	settings, sections, keys := settingsOf(given), given.GetSections(), given.GetKeys()
	if settings == o.settings && slices.Equal(sections, o.sections) && maps.Equal(keys, o.keys) {
		return o, nil
	}
	if err := cmp.Or(
		knownEnum("options.policy", settings.policy),
		knownEnum("options.encoding", settings.encoding),
		knownEnum("options.tokenizer", settings.tokenizer),
		atMost("options.sections", len(sections), maxSections),
		atMost("options.keys", len(keys), maxKeys),
	); err != nil {
		return nil, err
	}
	shape, err := kernel.NewShape(sections, keys)
	if err != nil {
		return nil, fmt.Errorf("options.%w", err)
	}
	return &options{settings, sections, keys, shape}, nil
}

func knownEnum(place string, value protoreflect.Enum) error {
	if value.Descriptor().Values().ByNumber(value.Number()) == nil {
		return invalid(place, fmt.Sprintf("unknown enum value %d", value.Number()))
	}
	return nil
}

func (o *options) encodingOr(unspecified encoder.Encoding) encoder.Encoding {
	switch o.encoding {
	case pb.Encoding_ENCODING_FIELDS:
		return encoder.Fields
	case pb.Encoding_ENCODING_COMPACT:
		return encoder.Compact
	}
	return unspecified
}

func (o *options) counter() (*tokens.Counter, error) {
	if o.tokenizer == pb.Tokenizer_TOKENIZER_O200K {
		return tokens.O200K()
	}
	return tokens.CL100K()
}
