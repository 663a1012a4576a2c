package client

import (
	"cmp"
	"container/list"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// sharedOptions is how many of the latest sets of options an id may share.
const sharedOptions = 16

// pool keeps the most recently used conversations. It exceeds its size only by calls in flight.
type pool struct {
	idle time.Duration

	mu     sync.Mutex
	size   int
	byID   map[string]*Conversation
	recent list.List              // of *Conversation, the most recently used first
	hiding map[string]*pb.Options // of every id that omits or redacts, however long ago its conversation was evicted
	latest []*pb.Options          // equal ones are shared, so that such an id costs one map entry
}

// poolEntry is the pool's record of one conversation. It is guarded by the pool's lock.
type poolEntry struct {
	id      string
	element *list.Element // in pool.recent; nil once evicted
	idle    *time.Timer   // closes the stream; the conversation stays, with what its plan has learnt
}

func hides(options *pb.Options) bool { return len(options.GetOmit())+len(options.GetRedact()) > 0 }

// get takes nil for options if the caller gave none.
func (p *pool) get(id string, options *pb.Options, start func(*pb.Options) *Conversation) *Conversation {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.byID[id]
	if c == nil || options != nil && !proto.Equal(c.link.options, options) {
		if c != nil {
			p.evict(c)
		}
		if id = strings.Clone(id); hides(options) { // the id may be a slice of a whole request
			p.hiding[id] = p.share(options)
		} else if options != nil {
			delete(p.hiding, id)
		}
		c = start(cmp.Or(p.hiding[id], options, &pb.Options{}))
		c.pooled, p.byID[id] = &poolEntry{id: id}, c
	}
	p.touchLocked(c)
	return c
}

func (p *pool) share(options *pb.Options) *pb.Options {
	if at := slices.IndexFunc(p.latest, func(other *pb.Options) bool { return proto.Equal(other, options) }); at >= 0 {
		return p.latest[at]
	}
	p.latest = append(p.latest[max(len(p.latest)+1-sharedOptions, 0):], options)
	return options
}

// touch marks a conversation as just used, and evicts the oldest beyond the size. A caller may go on using an
// evicted conversation. Its stream then counts towards the size again, but its id does not lead to it.
func (p *pool) touch(c *Conversation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.touchLocked(c)
}

func (p *pool) touchLocked(c *Conversation) {
	entry := c.pooled
	if entry.element == nil {
		entry.element, entry.idle = p.recent.PushFront(c), time.AfterFunc(p.idle, c.Close)
	}
	entry.idle.Reset(p.idle)
	p.recent.MoveToFront(entry.element)
	for element := p.recent.Back(); p.recent.Len() > p.size && element != entry.element; {
		oldest := element.Value.(*Conversation)
		if element = element.Prev(); oldest.lock.TryAcquire(1) {
			oldest.lock.Release(1)
			p.evict(oldest)
		}
	}
}

func (p *pool) evict(c *Conversation) {
	c.pooled.idle.Reset(0)
	p.recent.Remove(c.pooled.element)
	if c.pooled.element = nil; p.byID[c.pooled.id] == c {
		delete(p.byID, c.pooled.id)
	}
}

func (p *pool) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.recent.Len() > 0 {
		p.evict(p.recent.Back().Value.(*Conversation))
	}
}
