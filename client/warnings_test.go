package client_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/client"
)

func TestAWarningIsLoggedOnceWhenEnoughOfItsKindHaveCome(t *testing.T) {
	var log strings.Builder
	frames, _ := serve(t, client.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	var messages []string
	for turn := range 8 { // a new conversation, without Resume, cannot use the earlier frames
		_, err := frames.Conversation().Append(t.Context(), stateAt(turn), &messages)
		must(t, err)
		if messages = append(messages, "Holding."); turn == 1 && log.Len() > 0 {
			t.Errorf("warned too soon: %s", &log)
		}
	}
	if strings.Count(log.String(), "level=WARN") != 1 || !strings.Contains(log.String(), "cause=other_process") {
		t.Errorf("logged %q", &log)
	}
}
