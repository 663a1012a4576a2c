package encoder

import "testing"

// Sabotage makes the encoder faulty until the test ends.
func Sabotage(t testing.TB, corrupt func(draft []byte) []byte) {
	sabotage = corrupt
	t.Cleanup(func() { sabotage = nil })
}
