package client

import (
	"cmp"
	"container/list"
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// pool keeps the most recently used conversations. It exceeds its size only by calls in flight.
type pool struct {
	size int

	mu     sync.Mutex
	byID   map[string]*poolEntry
	recent list.List // of *poolEntry, the most recently used first
	hiding hiding
}

// poolEntry is the pool's record of one conversation. It is guarded by the pool's lock.
type poolEntry struct {
	id           string
	conversation *Conversation
	element      *list.Element // in pool.recent; nil once evicted
	calls        int           // in flight, or waiting for the conversation's lock
	used         time.Time
}

func newPool(size int) *pool {
	return &pool{size: size, byID: map[string]*poolEntry{}, hiding: hiding{map[string]*sharedOptions{}, map[string]*sharedOptions{}}}
}

// get takes nil for options if the caller gave none.
func (p *pool) get(id string, options *pb.Options, start func(*pb.Options) *Conversation) *Conversation {
	p.mu.Lock()
	defer p.mu.Unlock()
	if options == nil {
		options = p.hiding.optionsOf(id)
	} else {
		p.hiding.set(id, options)
	}
	entry := p.byID[id]
	if entry == nil || !fits(entry.conversation.options, options) {
		if entry != nil {
			p.evict(entry)
		}
		entry = &poolEntry{id: id, conversation: start(cmp.Or(options, &pb.Options{}))}
		entry.conversation.pooled, p.byID[id] = entry, entry
	}
	p.touch(entry)
	return entry.conversation
}

// fits is asked even when no options are wanted, since a conversation whose options were replaced
// rejoins the pool if its holder uses it again.
func fits(kept, wanted *pb.Options) bool {
	return wanted == nil && !hides(kept) || proto.Equal(kept, wanted)
}

func (p *pool) enter(entry *poolEntry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry.calls++
	p.touch(entry)
}

func (p *pool) leave(entry *poolEntry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry.calls--
	p.touch(entry)
}

// touch marks entry as just used, and evicts the oldest beyond the size. A caller may go on using an
// evicted conversation; that one rejoins the pool, so that its stream counts towards the size.
func (p *pool) touch(entry *poolEntry) {
	entry.used = time.Now()
	if entry.element == nil {
		entry.element = p.recent.PushFront(entry)
	}
	if p.byID[entry.id] == nil {
		p.byID[entry.id] = entry
	}
	p.recent.MoveToFront(entry.element)
	for element := p.recent.Back(); p.recent.Len() > p.size && element != entry.element; {
		oldest := element.Value.(*poolEntry)
		element = element.Prev()
		p.evict(oldest)
	}
}

// evict does nothing to a conversation that is in use.
func (p *pool) evict(entry *poolEntry) {
	if !entry.closeStream() {
		return
	}
	p.recent.Remove(entry.element)
	entry.element = nil
	if p.byID[entry.id] == entry {
		delete(p.byID, entry.id)
	}
}

// closeIdleStreams runs until ctx ends. The conversations stay, with what their plans have learnt.
func (p *pool) closeIdleStreams(ctx context.Context, idle time.Duration) {
	for ticks := time.Tick(max(idle/4, time.Millisecond)); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks:
			p.mu.Lock()
			for element := p.recent.Back(); element != nil && now.Sub(element.Value.(*poolEntry).used) >= idle; element = element.Prev() {
				element.Value.(*poolEntry).closeStream()
			}
			p.mu.Unlock()
		}
	}
}

// closeStream reports false, and does nothing, if the conversation is in use.
func (entry *poolEntry) closeStream() bool {
	if entry.calls > 0 || !entry.conversation.tryLock() {
		return false
	}
	defer entry.conversation.unlock()
	if open := entry.conversation.link.detach(); open != nil {
		go open.close(context.Background())
	}
	return true
}
