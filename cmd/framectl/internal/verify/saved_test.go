package verify_test

import (
	"path/filepath"
	"testing"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/verify"
	"github.com/kernelframe/kernelframe/internal/traces"
)

// The files in testdata were saved by earlier releases, and are never rewritten. If this fails, a
// change to the notation has left users' saved frames unreadable.
func TestSavedFramesStillVerify(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("no saved frames were found")
	}
	for _, path := range paths {
		frames, err := traces.OpenValues(path)
		if err == nil {
			_, err = verify.Run(frames, nil)
			frames.Close()
		}
		if err != nil {
			t.Error(err)
		}
	}
}
