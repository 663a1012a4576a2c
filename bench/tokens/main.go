// Command tokens prints what whole traces cost in cl100k tokens: as kernelframe's frames, and as
// full JSON, JSON Patch, merge patch and jsondiffpatch.
package main

import (
	"context"
	"fmt"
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
	paths := os.Args[1:]
	if len(paths) == 0 {
		log.Fatal("usage: tokens TRACE...")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	must(fmt.Fprintln(table, "trace\tfull JSON\tJSON Patch\twith LCS\tmerge patch\tjsondiffpatch\tours, fields\tours, compact\tJSON Patch / ours\tbest / ours\t"))
	meanToPatch, meanToBest, share := 1.0, 1.0, 1/float64(len(paths))
	for _, path := range paths {
		var states []string
		for _, wake := range must(traces.ReadAll(path, false)) {
			states = append(states, wake.GetStateJson())
		}
		others, fields, compact := alternatives(states), ours(states, kernelframe.Fields), ours(states, kernelframe.Compact)
		toPatch, toBest := float64(others.patch)/float64(compact), float64(min(others.full, others.patch, others.patchLCS, others.merge, others.diffPatch))/float64(compact)
		meanToPatch, meanToBest = meanToPatch*math.Pow(toPatch, share), meanToBest*math.Pow(toBest, share)
		must(fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%.2f\t%.2f\t\n", strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
			others.full, others.patch, others.patchLCS, others.merge, others.diffPatch, fields, compact, toPatch, toBest))
	}
	must(fmt.Fprintf(table, "geometric mean\t\t\t\t\t\t\t\t%.2f\t%.2f\t\n", meanToPatch, meanToBest))
	must(0, table.Flush())
}

func ours(states []string, encoding kernelframe.Encoding) (total int) {
	session := kernelframe.Session{Options: kernelframe.Options{Encoding: encoding}}
	for _, state := range states {
		total += must(session.Next(context.Background(), kernelframe.Wake{State: state})).Tokens.KernelSent
	}
	return total
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
