package gateway

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/service"
)

// formatVersion is that of the store. A thread is a log, with one record as JSON on each line. A line that is torn,
// or is of a later version, is passed over.
const formatVersion = 1

// memoryLead starts a line that has a prompt.Memory in place of a record. The last one counts.
const memoryLead = "memory "

// record is a turn, or something of its response. The turns form a tree: each was sent with its ancestors' frames.
type record struct {
	Version int `json:"v"`

	ID       uint64        `json:"id,string,omitzero"`
	Parent   uint64        `json:"parent,string,omitzero"`
	Messages uint64        `json:"messages,string,omitzero"` // the hash chain of the caller's messages
	Keep     []prompt.Edit `json:"keep,omitempty"`
	Lost     []int         `json:"lost,omitempty"` // messages since the parent, whose thinking had lost its frames

	Answers   uint64 `json:"answers,string,omitzero"` // the turn that gave the thinking with this signature
	Signature uint64 `json:"signature,string,omitzero"`

	At int64 `json:"at,string"` // in nanoseconds. It is last, so that no two lines end alike

	parent    *record
	keptBytes int
}

// appendLine starts a new line first, in case the last write was torn.
func (r record) appendLine(log []byte) []byte {
	r.Version = formatVersion
	line, _ := json.Marshal(&r, jsontext.PreserveRawStrings(true)) // its JSON is our own
	return append(append(append(log, '\n'), line...), '\n')
}

// thread is a copy of a log, and the readings of its last request. All of it can be made again.
type thread struct {
	service.Thread
	key  string
	size int // as the cache was charged
	used time.Time
	read int    // bytes of the log
	tail []byte // the last of those

	turns       map[uint64]*record // by ID
	order       []*record
	byMessages  map[uint64][]*record
	answered    map[uint64]uint64 // the turn for a signature
	memory      []byte
	recordBytes int

	given  []known  // the caller's messages
	framed []uint64 // the hashes of those that the Thread has
	around uint64   // the last tag's
}

type known struct {
	prompt.Identity
	source, before uint64 // the hash of its JSON, and the chain of those before it
}

func (t *thread) bytes() int {
	return 2048 + t.Bytes() + t.recordBytes + len(t.memory) + 40*cap(t.given) + 8*cap(t.framed)
}

// load reads what any replica has added to the log. If the log has been deleted or rewritten, it starts again.
func (t *thread) load(ctx context.Context, from store) error {
	log, err := from.read(ctx, t.key, t.read-len(t.tail))
	if err != nil {
		return err
	} else if !bytes.HasPrefix(log, t.tail) {
		*t = thread{key: t.key}
		return t.load(ctx, from)
	} else if t.turns == nil {
		t.turns, t.byMessages, t.answered = map[uint64]*record{}, map[uint64][]*record{}, map[uint64]uint64{}
	}
	log = log[:bytes.LastIndexByte(log, '\n')+1]
	for line := range bytes.Lines(log[len(t.tail):]) {
		if memory, found := bytes.CutPrefix(line, []byte(memoryLead)); found {
			t.memory = append(t.memory[:0], memory...)
		} else if r := new(record); len(line) > 1 && json.Unmarshal(line, r) == nil && r.Version == formatVersion {
			t.add(r)
		}
	}
	t.read, t.tail = t.read-len(t.tail)+len(log), bytes.Clone(log[max(0, len(log)-64):])
	return nil
}

func (t *thread) add(r *record) {
	if r.Signature != 0 {
		t.answered[r.Signature], t.recordBytes = r.Answers, t.recordBytes+48
	}
	if r.parent = t.turns[r.Parent]; r.ID == 0 || r.Parent != 0 && r.parent == nil {
		return
	}
	for _, edit := range r.Keep {
		r.keptBytes += len(edit.Value) + 32
	}
	t.turns[r.ID], t.byMessages[r.Messages], t.order = r, append(t.byMessages[r.Messages], r), append(t.order, r)
	t.recordBytes += r.bytes()
}

func (r *record) bytes() int { return 512 + r.keptBytes*9/8 + 8*len(r.Lost) }

// locate starts the record of a request. Its parent is the latest turn whose messages it has, followed by a reply.
// Where those messages were sent more than once, the reply's signature says which turn gave it, or else it is the last.
// Frames that were made with another redact are not found, since they may show what is now hidden.
func (t *thread) locate(provider prompt.Provider, redact []string, messages [][]byte, isPrefill bool) (next record, _ bool) {
	chain := xxhash.Sum64String(string(provider) + strings.Join(slices.Sorted(slices.Values(redact)), "\n"))
	t.given = append(t.given, make([]known, max(0, len(messages)-len(t.given)))...)[:len(messages)]
	for i, text := range messages {
		m := &t.given[i]
		if source := xxhash.Sum64(text); m.source != source {
			m.source, m.Identity = source, prompt.Identify(text)
		}
		m.before, chain = chain, (chain<<7|chain>>57)*0x9e3779b97f4a7c15+m.Hash
	}
	given := t.given
	if last := len(given) - 1; last >= 0 && given[last].IsReply && (isPrefill || provider.IsPrefill(messages[last])) {
		given, chain, isPrefill = given[:last], given[last].before, true // the reply will take its place
	}
	next.Messages = chain
	for i, m := range slices.Backward(given) {
		tries := t.byMessages[m.before]
		proven := slices.IndexFunc(tries, func(try *record) bool { return try.ID == t.answered[m.Signature] })
		if m.Signature != 0 && proven < 0 {
			next.Lost = append(next.Lost, i)
		}
		if m.IsReply && len(tries) > 0 {
			if next.Parent = tries[len(tries)-1].ID; proven >= 0 {
				next.Parent = tries[proven].ID
			}
			break
		}
	}
	slices.Reverse(next.Lost)
	return next, isPrefill
}

// pathTo returns a turn and its ancestors, oldest first.
func (t *thread) pathTo(id uint64) (path []*record) {
	for r := t.turns[id]; r != nil; r = r.parent {
		path = append(path, r)
	}
	slices.Reverse(path)
	return path
}

// countUnchanged returns how many messages at the start are as they were at the last turn.
func (t *thread) countUnchanged(messages [][]byte) int {
	unchanged := min(len(t.framed), len(messages))
	t.framed = append(t.framed[:unchanged], make([]uint64, len(messages)-unchanged)...)
	for i, text := range messages {
		if hash := xxhash.Sum64(text); hash != t.framed[i] {
			t.framed[i], unchanged = hash, min(unchanged, i)
		}
	}
	return unchanged
}

// spareBytes is the room in a log for branches other than the one in use.
const spareBytes = 4 << 20

// save adds a turn to the log. Now and then it rewrites the log without the branches that are old or do not fit.
// A turn that another request adds at that moment is lost, which costs it a keyframe.
func (t *thread) save(ctx context.Context, to store, next record, path []*record, now time.Time, ttl time.Duration) error {
	const overhead = 2 << 10 // a memory, and the rest of a turn's lines
	inUse := 0
	for _, r := range path {
		inUse += r.bytes() + overhead
	}
	next.At = now.UnixNano()
	if t.read < inUse+3*spareBytes && (len(t.order) == 0 || t.order[0].At > now.Add(-2*ttl).UnixNano()) {
		return to.append(ctx, t.key, next.appendLine(nil), true)
	}
	kept, room := map[uint64]bool{0: true}, spareBytes
	for _, r := range path {
		kept[r.ID] = true
	}
	for _, r := range slices.Backward(t.order) {
		for old := r; r.At > now.Add(-ttl).UnixNano() && old != nil && !kept[old.ID] && room > 0; old = old.parent {
			kept[old.ID], room = true, room-old.bytes()
		}
	}
	log := slices.Concat([]byte(memoryLead), t.memory)
	for _, r := range t.order {
		if copied := *r; kept[r.ID] {
			copied.At = max(r.At, now.Add(-ttl).UnixNano()) // one that is older is still needed, and has until the next rewrite
			log = copied.appendLine(log)
		}
	}
	for signature, id := range t.answered {
		if id != 0 && kept[id] {
			log = record{Answers: id, Signature: signature}.appendLine(log)
		}
	}
	return to.replace(ctx, t.key, next.appendLine(log))
}
