package gateway

import (
	"container/list"
	"sync"
	"time"
)

// cache has the threads that were used last. A request takes its thread out, so two at once never share one.
type cache struct {
	reserve func(bytes int) bool

	mu     sync.Mutex
	room   int
	byKey  map[string]*list.Element
	recent list.List // of threads, the newest first
}

// take returns an empty thread if it has none.
func (c *cache) take(key string) *thread {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.byKey[key]; found != nil {
		return c.drop(found)
	}
	return &thread{key: key}
}

func (c *cache) put(t *thread) {
	t.size, t.used = t.bytes(), time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if other := c.byKey[t.key]; other != nil {
		c.drop(other)
	}
	for t.size > c.room || !c.reserve(t.size) {
		if c.recent.Len() == 0 {
			return
		}
		c.drop(c.recent.Back())
	}
	c.byKey[t.key], c.room = c.recent.PushFront(t), c.room-t.size
}

func (c *cache) dropUnusedFor(age time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.recent.Len() > 0 && time.Since(c.recent.Back().Value.(*thread).used) >= age {
		c.drop(c.recent.Back())
	}
}

// drop needs c.mu.
func (c *cache) drop(e *list.Element) *thread {
	old := c.recent.Remove(e).(*thread)
	delete(c.byKey, old.key)
	c.room += old.size
	c.reserve(-old.size)
	return old
}
