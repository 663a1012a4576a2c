package client

import (
	"log/slog"
	"sync"

	"github.com/kernelframe/kernelframe/client/internal/history"
)

const missesBeforeWarning = 3

// cause is the likely reason for repeated misses.
type cause struct{ name, advice string }

var (
	otherProcess = cause{"other_process", "the messages hold frames that this conversation did not write, probably those of " +
		"another process or of an earlier request's conversation; set client.Resume()"}
	unknownShape = cause{"unknown_shape", "a frame, or text like one, stands in a message of unknown shape or where no frame counts; " +
		"put each frame at the start of a user or system message, in a shape that the client knows"}
	fullPool = cause{"full_pool", "the pool is full, and forgets conversations that are still in use; " +
		"raise its size with client.WithPool, or set client.Resume()"}
	notKept = cause{"not_kept", "earlier frames go missing from the messages, or are changed; " +
		"keep every frame that is not transient, unchanged, at the start of a user or system message"}
)

// warnings logs each cause once. It belongs to the client, since a conversation may last for only one call.
type warnings struct {
	log *slog.Logger

	mu     sync.Mutex
	misses map[cause]int
	said   sync.Map // the names of the other warnings, and the unmatched patterns, that were logged
}

func (w *warnings) once(name, message string) {
	if _, said := w.said.LoadOrStore(name, true); !said {
		w.log.Warn("kernelframe: "+message, "cause", name)
	}
}

func (w *warnings) unmatched(patterns []string) {
	for _, pattern := range patterns {
		if _, said := w.said.LoadOrStore(pattern, true); !said {
			w.log.Warn("kernelframe: a pattern has matched nothing so far; if it is misspelt, it hides nothing", "cause", "unmatched", "pattern", pattern)
		}
	}
}

func (w *warnings) add(why cause, misses int, miss Miss) {
	w.mu.Lock()
	before := w.misses[why]
	w.misses[why] = min(before+misses, missesBeforeWarning)
	w.mu.Unlock()
	if before < missesBeforeWarning && before+misses >= missesBeforeWarning {
		w.log.Warn("kernelframe: keyframes keep taking the place of deltas: "+why.advice, "cause", why.name, "miss", string(miss))
	}
}

// countMiss is called for each frame that could have been a delta, before the ledger has that frame.
func (c *Conversation) countMiss(miss Miss, transcript func() history.Transcript) {
	client, resume := c.link.client, c.options.GetResume()
	evicted := c.evicted && !resume
	c.evicted = false
	switch {
	case miss == "":
		if c.misses = 0; evicted {
			client.warnings.add(fullPool, 1, miss)
		}
	case c.ledger.IsEmpty(): // a first frame misses nothing, unless the messages have frames already
		if why := likelyCause(miss, transcript(), resume); why == otherProcess && c.pooled != nil && client.pool.overflowed.Load() {
			client.warnings.add(fullPool, 1, miss)
		} else if why != notKept {
			client.warnings.add(why, 1, miss)
		}
	default:
		if why := likelyCause(miss, transcript(), resume); why != c.missCause {
			c.misses, c.missCause = 0, why
		}
		if c.misses++; c.misses == missesBeforeWarning {
			client.warnings.add(c.missCause, c.misses, miss)
		}
	}
}

func likelyCause(miss Miss, found history.Transcript, resume bool) cause {
	switch {
	case found.Miss == ForeignFrame:
		return unknownShape
	case found.Miss == "" && miss != FrameMissing && !resume:
		return otherProcess
	}
	return notKept
}
