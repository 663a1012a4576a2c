// Command tokens prints what whole traces cost in cl100k tokens: as kernelframe's frames, and as
// full JSON, JSON Patch, merge patch and jsondiffpatch.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/traces"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: tokens TRACE...")
	}
	if err := run(os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(paths []string, out io.Writer) error {
	lines := []string{"trace\tfull JSON\tJSON Patch\twith LCS\tmerge patch\tjsondiffpatch\tours, fields\tours, compact\tJSON Patch / ours\tbest / ours\t"}
	var logToPatch, logToBest float64
	for _, path := range paths {
		others, err := alternatives(path)
		fields, fieldsErr := ours(path, kernelframe.Fields)
		compact, compactErr := ours(path, kernelframe.Compact)
		if err := errors.Join(err, fieldsErr, compactErr); err != nil {
			return err
		}
		toPatch, toBest := float64(others.patch)/float64(compact), float64(min(others.full, others.patch, others.patchLCS, others.merge, others.diffPatch))/float64(compact)
		logToPatch, logToBest = logToPatch+math.Log(toPatch), logToBest+math.Log(toBest)
		lines = append(lines, fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%.2f\t%.2f\t", strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
			others.full, others.patch, others.patchLCS, others.merge, others.diffPatch, fields, compact, toPatch, toBest))
	}
	traces := float64(len(paths))
	lines = append(lines, fmt.Sprintf("geometric mean\t\t\t\t\t\t\t\t%.2f\t%.2f\t\n", math.Exp(logToPatch/traces), math.Exp(logToBest/traces)))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	if _, err := io.WriteString(table, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

func ours(path string, encoding kernelframe.Encoding) (total int, err error) {
	wakes, err := traces.ReadAll(path, false)
	session := kernelframe.Session{Options: kernelframe.Options{Encoding: encoding}}
	for i := 0; i < len(wakes) && err == nil; i++ {
		var frame kernelframe.Frame
		frame, err = session.Next(context.Background(), kernelframe.Wake{State: wakes[i].GetStateJson()})
		total += frame.Tokens.KernelSent
	}
	return total, err
}
