package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestAStalledLogBlocksNothingAndSaysWhatItDropped(t *testing.T) {
	var out servertest.Log
	queue, resume := newLogQueue(&out), out.Stall()
	defer queue.close()
	const lines = queuedLines + 100
	for range lines {
		_, _ = queue.Write([]byte("kept\n"))
	}
	resume()
	servertest.Eventually(t, "each line is written or counted", func() bool {
		logged := out.String()
		return strings.Contains(logged, fmt.Sprintf(`"count":%d}`+"\n", lines-strings.Count(logged, "kept")))
	})
}
