package verify_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/verify"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/traces"
)

// The files in testdata were saved by earlier releases, and are never rewritten. If this fails, a
// change to the notation has left users' saved frames unreadable.
func TestSavedFramesStillVerify(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("no saved frames were found")
	}
	for _, path := range paths {
		if _, _, err := verify.Run(path, &traces.Trace{}, nil); err != nil {
			t.Error(err)
		}
	}
}

func TestFramesInFormat1VerifyAgainstTheirTrace(t *testing.T) {
	trace := &traces.Trace{Path: "testdata/traces/v1-restated.jsonl", Requests: true}
	if count, _, err := verify.Run("testdata/v1-restated.jsonl", trace, nil); count != 3 || err != nil {
		t.Errorf("%d frames verify: %v", count, err)
	}
}

func TestAHistoryInFormat2IsResumed(t *testing.T) {
	paths, _ := filepath.Glob("testdata/v2-*.jsonl")
	for _, path := range paths {
		saved, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var kept []string
		for line := range bytes.Lines(saved) {
			var frame pb.FrameStreamResponse
			if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(line, &frame); err != nil {
				t.Fatal(err)
			}
			if !frame.GetTransient() {
				kept = append(kept, frame.GetText())
			}
		}
		session := kernelframe.Session{Options: kernelframe.Options{Resume: true, RefreshAfter: kernelframe.Never}}
		frame, err := session.Next(t.Context(), kernelframe.Wake{State: `{}`, Transcript: &kernelframe.Transcript{Frames: kept}})
		if err != nil || !frame.Resumed {
			t.Errorf("%s: got %+v, %v", path, frame, err)
		}
	}
}
