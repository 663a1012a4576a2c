// Package progress draws framectl's progress bars.
package progress

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Bar returns a bar that is drawn only if out is a terminal. A total of -1 gives a spinner.
func Bar(out *os.File, doing string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(out),
		progressbar.OptionSetVisibility(term.IsTerminal(int(out.Fd()))),
		progressbar.OptionSetDescription(doing),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())...)
}
