package client

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// pool keeps the most recently used conversations. It exceeds its size only by calls in flight.
type pool struct {
	size int

	mu     sync.Mutex
	byID   map[string]*seat
	recent list.List // of *seat, the most recently used first
}

// seat is a conversation's standing in the pool, and is guarded by the pool's lock.
type seat struct {
	id           string
	conversation *Conversation
	place        *list.Element // nil once evicted
	calls        int           // in flight, or waiting for their turn
	used         time.Time
}

func newPool(size int) *pool { return &pool{size: size, byID: map[string]*seat{}} }

func (p *pool) get(id string, fits func(*Conversation) bool, start func() *Conversation) *Conversation {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.byID[id]
	if s == nil || !fits(s.conversation) {
		if s != nil {
			p.evict(s)
		}
		s = &seat{id: id, conversation: start()}
		s.conversation.seat, p.byID[id] = s, s
	}
	p.touch(s)
	return s.conversation
}

func (p *pool) enter(s *seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.calls++
	p.touch(s)
}

func (p *pool) leave(s *seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.calls--
	p.touch(s)
}

// touch also takes back an evicted conversation that its caller kept, so that its stream is counted.
func (p *pool) touch(s *seat) {
	s.used = time.Now()
	if s.place == nil {
		s.place = p.recent.PushFront(s)
	}
	if p.byID[s.id] == nil {
		p.byID[s.id] = s
	}
	p.recent.MoveToFront(s.place)
	for place := p.recent.Back(); p.recent.Len() > p.size && place != s.place; {
		oldest := place.Value.(*seat)
		place = place.Prev()
		p.evict(oldest)
	}
}

// evict leaves a conversation that is in use.
func (p *pool) evict(s *seat) {
	if !s.closeStream() {
		return
	}
	p.recent.Remove(s.place)
	s.place = nil
	if p.byID[s.id] == s {
		delete(p.byID, s.id)
	}
}

// closeIdleStreams runs until ctx ends. The conversations stay, so that Check still knows their frames.
func (p *pool) closeIdleStreams(ctx context.Context, idle time.Duration) {
	for ticks := time.Tick(max(idle/4, time.Millisecond)); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks:
			p.mu.Lock()
			for place := p.recent.Back(); place != nil && now.Sub(place.Value.(*seat).used) >= idle; place = place.Prev() {
				place.Value.(*seat).closeStream()
			}
			p.mu.Unlock()
		}
	}
}

// closeStream reports false, and does nothing, if the conversation is in use.
func (s *seat) closeStream() bool {
	if s.calls > 0 || !s.conversation.tryLock() {
		return false
	}
	defer s.conversation.unlock()
	if open := s.conversation.link.detach(); open != nil {
		go open.close(context.Background())
	}
	return true
}
