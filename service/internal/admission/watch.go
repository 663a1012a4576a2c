package admission

import "time"

// patienceWhenFull replaces the send timeout while memory is short, so that stalled clients make way.
const patienceWhenFull = 2 * time.Second

// sighting times how long a counter has stood still, so that the calls need read no clock.
type sighting struct {
	value uint64
	since time.Time
}

func (s *sighting) stillFor(value uint64, now time.Time) time.Duration {
	if value != s.value || s.since.IsZero() {
		*s = sighting{value, now}
	}
	return now.Sub(s.since)
}

// SweepPeriod is how often Sweep must run, to be late by half a second at most.
func (g *Gate) SweepPeriod() time.Duration {
	return max(min(time.Second, g.config.IdleTimeout, g.config.SendTimeout)/4, time.Millisecond)
}

// Sweep ends the calls that overstay. It is not safe for concurrent use.
func (g *Gate) Sweep() {
	now, patience, full := time.Now(), g.config.SendTimeout, g.memory.above(forNew-1)
	if full {
		patience = min(patience, patienceWhenFull)
	}
	unread := map[*conn]int64{}
	for _, c := range snapshot(g, g.calls) {
		if !c.closed.Load() {
			c.inspect(now, patience)
			continue
		}
		if c.conn.closed.Load() {
			g.forget(c) // gRPC drops a dead connection's queue without freeing it
			continue
		}
		// gRPC cannot drop one stream's queue, so only closing the connection frees it. That ends the
		// client's other streams too, and so waits until there are none, or the memory is needed.
		stuck := c.unreadFor(now)
		if stuck > patience {
			unread[c.conn] += c.charged + c.queued.Load()
			if full || unread[c.conn] > g.memory.ceiling(unreadShare) || stuck > 2*patience && c.conn.openCalls.Load() == 0 {
				_ = c.conn.Close()
			}
		}
	}
}

// unreadFor returns how long the call's oldest response has been waiting for its client.
func (c *Call) unreadFor(now time.Time) time.Duration {
	if c.queued.Load() <= 0 {
		c.seenDelivery = sighting{}
		return 0
	}
	return c.seenDelivery.stillFor(c.delivered.Load(), now)
}

func (c *Call) inspect(now time.Time, patience time.Duration) {
	step := c.step.Load()
	in, still := phase(step%uint64(phases)), c.seenStep.stillFor(step, now)
	switch idle := c.gate.config.IdleTimeout; {
	case c.unreadFor(now) > patience:
		c.cutOff(refusal(SlowReader, "a response was not read within %v", patience))
	case in == receiving && still > patience:
		c.cutOff(refusal(SlowRequest, "a request was not sent in full within %v", patience))
	case in == waiting && still > idle && !c.patient:
		c.cutOff(refusal(Idle, "the stream had no request for %v", idle))
	case c.caller.Revoked != nil && c.caller.Revoked():
		c.retire(refusal(Unauthenticated, "the stream's token has been withdrawn"))
	case !c.expires.IsZero() && now.After(c.expires):
		c.retire(refusal(MaxAge, "the stream has reached its greatest age"))
	}
}
