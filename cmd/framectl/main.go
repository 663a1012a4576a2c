// Command framectl replays traces through the frame service, checks saved frames, and quizzes models.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

type commands struct {
	Replay replayCommand `cmd:"" help:"Send a trace through the service, and show its frames and what it would cost against JSON."`
	Verify verifyCommand `cmd:"" help:"Compose saved frames from their text alone, and check each digest."`
	Recall recallCommand `cmd:"" help:"Quiz a model on a trace, to see whether it reads deltas as well as complete kernels."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	go exitOnInterrupt()
	execute(kong.Exit(os.Exit))
}

func execute(exit kong.Option) {
	build, _ := debug.ReadBuildInfo() // every binary of a module has it
	cli := kong.Parse(&commands{}, exit, kong.Name("framectl"), kong.Vars{"version": "framectl " + build.Main.Version},
		kong.BindTo(context.Background(), (*context.Context)(nil)),
		kong.Description("Measures kernelframe on a trace: the tokens and the bill, the frames' safety, and a model's recall."))
	cli.FatalIfErrorf(cli.Run())
}

// exitOnInterrupt ends the process wherever it waits, as no context can end a read of standard input.
// It also serves where the signal was inherited as ignored. Nothing has to be cleaned up.
func exitOnInterrupt() {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	<-interrupts
	os.Exit(130)
}
