// Command framectl replays traces through the frame service and checks saved frames.
package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/alecthomas/kong"
)

type commands struct {
	Replay replayCommand `cmd:"" help:"Send a trace through the service, and show its frames and the tokens saved."`
	Verify verifyCommand `cmd:"" help:"Compose saved frames from their text alone, and check each digest."`
	Recall recallCommand `cmd:"" help:"Quiz a model on a trace, to see whether it reads deltas as well as complete kernels."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	cli := kong.Parse(&commands{}, kong.Name("framectl"), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Description("Replays traces through kernelframe, and checks saved frames."))
	err := cli.Run()
	stop()
	cli.FatalIfErrorf(err)
}
