package prompt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/kernelframe/kernelframe/internal/tokens"
	"github.com/kernelframe/kernelframe/kernel"
)

// MaxMessages bounds a conversation's list.
const MaxMessages = 100_000

// lenient takes whatever JSON the providers do, such as half of a surrogate pair.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Read takes the conversation's messages: the first so many as they were last given, and then the rest as JSON.
func (c *Conversation) Read(unchanged int, rest [][]byte) error {
	if unchanged < 0 || unchanged > len(c.messages) {
		return &kernel.InputError{Place: "unchanged", Problem: fmt.Sprintf("is %d, but the last list had %d messages", unchanged, len(c.messages))}
	} else if unchanged+len(rest) > MaxMessages {
		return &kernel.LimitError{Limit: kernel.LimitEntries, Max: MaxMessages, Place: "messages"}
	}
	known := make(map[uint64]*message, min(len(rest), len(c.messages)-unchanged))
	for i := unchanged; i < len(c.messages) && len(rest) > 0; i++ {
		known[c.messages[i].source] = c.messages[i]
	}
	clear(c.messages[unchanged:])
	c.messages = c.messages[:unchanged]
	for _, text := range rest {
		m := known[xxhash.Sum64(text)]
		if m == nil {
			var err error
			if m, err = c.reader.readJSON(text); err != nil {
				return notJSON(fmt.Sprintf("messages[%d]", len(c.messages)), err)
			}
		}
		c.messages = append(c.messages, m)
	}
	c.keepNewestBlocks(rest)
	return nil
}

func (r *reader) readJSON(text []byte) (*message, error) {
	value, err := decode(text)
	if err != nil {
		return nil, err
	}
	m := r.readMessage(value)
	m.source = xxhash.Sum64(text)
	return m, nil
}

func decode(text []byte) (value any, err error) {
	err = json.Unmarshal(text, &value, lenient)
	if errors.Is(err, strconv.ErrRange) && jsontext.Value(text).IsValid(lenient) { // no number matters here, however large
		value, err = nil, nil
		_ = json.Unmarshal(text, &value, lenient, jsonv1.ReportErrorsWithLegacySemantics(true)) // which goes on past it
	}
	return value, err
}

// notJSON leaves out the library's message, which can quote the text.
func notJSON(place string, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return &kernel.InputError{Place: place, Problem: fmt.Sprint("is not valid JSON, at byte ", syntax.ByteOffset)}
	}
	return &kernel.InputError{Place: place, Problem: "is not valid JSON"}
}

// keepNewestBlocks frees the frames before the last keyframe but two, and those long cleared. A fork from before that
// costs a keyframe, unless its messages are among the last ones, whose JSON is given.
func (c *Conversation) keepNewestBlocks(last [][]byte) {
	const spare = 3
	keyframes, cleared := 0, 0
	for i, m := range slices.Backward(c.messages) {
		at := slices.IndexFunc(m.marks, func(k mark) bool { return k.miss == "" })
		if at < 0 {
			continue
		}
		isOld, isFreed := keyframes >= spare || m.clears && cleared >= spare, m.marks[at].block == ""
		if given := i - (len(c.messages) - len(last)); isFreed && !isOld && given >= 0 {
			c.messages[i], _ = c.reader.readJSON(last[given]) // it was read before
		} else if isOld && !isFreed {
			old := *m // it may stand later in the list too
			old.marks = slices.Clone(m.marks)
			for j := range old.marks {
				old.bytes, old.marks[j].block = old.bytes-len(old.marks[j].block), ""
			}
			c.messages[i] = &old
		}
		if m.clears {
			cleared++
		} else if slices.ContainsFunc(m.marks, func(k mark) bool { return k.isKeyframe }) {
			keyframes++
		}
	}
}

// reader weighs text, by a sample where it is long.
type reader struct{ counter tokens.Counter }

func (r *reader) count(text []byte) int {
	r.counter.Vocabulary, _ = tokens.CL100K() // it is embedded, and loaded once
	count, _ := r.counter.Count(context.Background(), text)
	return count
}

func (r *reader) estimate(text string) int {
	const samples, sample = 8, 256
	if len(text) <= samples*sample {
		return r.count([]byte(text))
	}
	count := 0
	for i := range samples {
		start := i * (len(text) - sample) / (samples - 1)
		count += r.count([]byte(strings.ToValidUTF8(text[start:start+sample], ""))) - 1 // a word is cut at each end
	}
	return max(1, count*len(text)/(samples*sample))
}

// weight is what some of a request comes to.
type weight struct {
	tokens   int
	hash     uint64 // of its texts, in any order, and apart from its markers
	markers  int
	hourly   int  // those of them that last an hour
	isOpaque bool // it has tokens that cannot be counted here, such as an image's
}

// weigh adds a JSON value, and reports whether it has text that a model could take for a frame.
func (r *reader) weigh(w *weight, name string, value any) (hasLookalike bool) {
	switch name {
	case cacheControl, cachePoint, breakpoint, "cacheControl":
		w.countMarkers(object{name: value})
		return false
	case "source", "image", "image_url", "document", "video", "file", "file_id", "input_audio", "inlineData", "inline_data",
		"fileData", "file_data", "signature", "encrypted_content":
		w.isOpaque = w.isOpaque || value != nil
	}
	switch value := value.(type) {
	case string:
		if name != "type" && name != "role" && value != "" {
			if w.hash += hashOf(value); !strings.HasSuffix(strings.ToLower(name), "signature") && !strings.HasSuffix(name, "id") {
				w.tokens += r.estimate(value)
			}
		}
		return looksLikeFrame(value)
	case []any:
		for _, inner := range value {
			hasLookalike = r.weigh(w, "", inner) || hasLookalike
		}
	case object:
		for name, inner := range value {
			hasLookalike = r.weigh(w, name, inner) || hasLookalike
		}
	}
	return hasLookalike
}

func (w *weight) countMarkers(fields object) {
	for _, name := range []string{cacheControl, cachePoint, "cacheControl"} {
		if marker, ok := fields[name].(object); ok {
			if w.markers++; marker["ttl"] == "1h" {
				w.hourly++
			}
		}
	}
}

// hashOf is the same in every process, since a Memory may travel.
func hashOf(text string) uint64 { return xxhash.Sum64String(text) }
