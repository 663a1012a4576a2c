package admission

import "sync/atomic"

// What the things that cannot be measured one by one are taken to cost.
const (
	connBytes   = 64 << 10 // three goroutines, the read buffer, header tables and TLS records
	callBytes   = 20 << 10 // a goroutine's stack, and gRPC's own record of the stream
	windowBytes = 2 * window
	queueBytes  = 256 // gRPC's record of a queued response
)

// window is the static flow-control window of a stream: the most that a client can send ahead while
// nothing reads it. It is the least that gRPC allows. buffers round it up to windowBytes.
const window = 64 << 10

// priority is how many sixteenths of the budget a demand may fill. A flood of new demands therefore
// leaves room for the streams that are already being served.
type priority int64

const (
	forCache  priority = 7  // what can be done without
	forNew    priority = 14 // connections, streams, and requests far larger than their stream's earlier ones
	forSteady priority = 15 // a stream that goes on as before
	forWork   priority = 16 // memory that waits on no client, and so is soon given back
)

// The shares of the budget, also in sixteenths.
const (
	workShare   = 4 // for large frames at once. One that is larger still runs alone
	unreadShare = 2 // for the ended calls of one connection
	sideShare   = 4 // for health and reflection, since anyone may call health
	callerShare = 8 // for a capped caller's kernels, since a cap on streams alone would not stop a leak of large ones
)

// budget counts the bytes held for clients.
type budget struct {
	limit int64
	used  atomic.Int64
}

// take charges for so many bytes if there is room. A negative number gives them back.
func (b *budget) take(bytes int64, p priority) error {
	for bytes != 0 {
		used := b.used.Load()
		if bytes > 0 && used+bytes > b.ceiling(p) {
			return b.exhausted()
		}
		if b.used.CompareAndSwap(used, used+bytes) {
			break
		}
	}
	return nil
}

func (b *budget) exhausted() error {
	return refusal(Memory, "the server has no room under its memory limit of %d bytes", b.limit)
}

// give takes a negative number for memory that is held already, and cannot be refused.
func (b *budget) give(bytes int64) { b.used.Add(-bytes) }

func (b *budget) ceiling(p priority) int64 { return b.limit / 16 * int64(p) }

func (b *budget) above(p priority) bool { return b.used.Load() > b.ceiling(p) }
