package main

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	// queuedLines has room for every stream of a full server to end at once.
	queuedLines  = 1 << 15
	flushTimeout = time.Second
)

// logQueue drops lines rather than wait for a log collector that is behind. Each stream logs as it
// ends, and those that waited would pile up with their memory, outside every limit.
type logQueue struct {
	lines   chan []byte
	flushed chan struct{}
	dropped atomic.Int64
}

func newLogQueue(out io.Writer) *logQueue {
	q := &logQueue{lines: make(chan []byte, queuedLines), flushed: make(chan struct{})}
	go func() {
		direct := slog.New(slog.NewJSONHandler(out, nil))
		for line := range q.lines {
			if line == nil {
				close(q.flushed)
				return
			}
			_, _ = out.Write(line) // there is nowhere else to report a failure
			if len(q.lines) <= 1 && q.dropped.Load() > 0 {
				direct.Warn("log lines were dropped", "count", q.dropped.Swap(0))
			}
		}
	}()
	return q
}

func (q *logQueue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

// close waits a little for the lines so far to be written.
func (q *logQueue) close() {
	go func() { q.lines <- nil }()
	select {
	case <-q.flushed:
	case <-time.After(flushTimeout):
	}
}
