package client_test

import (
	"testing"

	"github.com/kernelframe/kernelframe/client/internal/turnbench"
)

// BenchmarkTurn prints the ratio of a turn's time to a bare stub's round trip.
func BenchmarkTurn(b *testing.B) {
	b.Run("strings", func(b *testing.B) { turnbench.Run(b, func(_, text string) string { return text }) })
	b.Run("structs", func(b *testing.B) { turnbench.Run(b, func(role, text string) message { return message{role, text} }) })
	b.Run("maps", func(b *testing.B) {
		turnbench.Run(b, func(role, text string) map[string]any {
			return map[string]any{"role": role, "content": []any{map[string]any{"type": "text", "text": text}}}
		})
	})
}
