package client

import (
	"log/slog"
	"sync"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// warnings logs each cause once. It belongs to the client, since a conversation may last for only one call.
type warnings struct {
	log *slog.Logger

	mu   sync.Mutex
	seen map[string]uint64 // by cause or by pattern
}

func (w *warnings) report(response *pb.PromptStreamResponse) {
	for _, warning := range response.GetWarnings() {
		if w.reaches(warning.GetCause(), max(warning.GetAfter(), 1)) {
			w.log.Warn("kernelframe: "+warning.GetMessage(), "cause", warning.GetCause())
		}
	}
	for _, pattern := range response.GetFrame().GetUnmatched() {
		if w.reaches(pattern, 1) {
			w.log.Warn("kernelframe: a pattern matches nothing; if it is misspelt or the state has changed shape, it hides nothing", "cause", "unmatched", "pattern", pattern)
		}
	}
}

// reaches counts one more of a kind, and reports whether that makes enough for the first time.
func (w *warnings) reaches(kind string, enough uint32) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[kind]++
	return w.seen[kind] == uint64(enough)
}
