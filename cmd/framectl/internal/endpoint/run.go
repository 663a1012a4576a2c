package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/kernelframe/kernelframe/cmd/framectl/internal/progress"
	"github.com/kernelframe/kernelframe/cmd/framectl/internal/recall"
)

// Ask asks each prompt that the file of answers has no reply to, and appends every reply as it comes, so
// that a run that is stopped in any way can resume. Reaching the cap on calls is not an error.
func Ask(ctx context.Context, config Config, quiz *recall.Quiz) error {
	e, err := newEndpoint(config)
	if err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, quiz.Describe())
	file, err := os.OpenFile(e.Answers, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // every write has been checked
	if err := e.resume(file, quiz); err != nil {
		return err
	}
	pending := quiz.Unanswered()
	fmt.Fprintf(os.Stderr, "%d of %d prompts have a reply in %s.\n", len(quiz.Prompts)-len(pending), len(quiz.Prompts), e.Answers)
	bar, cut := progress.Bar("asking", int64(len(pending)), progressbar.OptionShowCount()), 0
	for ; len(pending) > 0 && e.MaxCalls > 0; pending = pending[1:] {
		_ = bar.Set(bar.GetMax() - len(pending)) // a bar that cannot be drawn is no reason to stop
		reply, isCut, askErr := e.ask(ctx, pending[0])
		if err = askErr; err == nil {
			err = errors.Join(json.NewEncoder(file).Encode(reply), quiz.Add(reply))
		}
		if err != nil {
			break
		} else if isCut {
			cut++
		}
	}
	if _ = bar.Finish(); cut > 0 {
		fmt.Fprintf(os.Stderr, "%d replies were cut short by the limit on output: raise it with --params, or lower --batch.\n", cut)
	}
	if err != nil {
		return fmt.Errorf("%s: %w (the replies so far are saved: run the same command to go on)", pending[0].Tag, err)
	} else if len(pending) > 0 {
		fmt.Fprintf(os.Stderr, "Stopped at --max-calls with %d prompts left. Run the same command to go on.\n", len(pending))
	}
	return nil
}

// resume reads the replies that are saved, and leaves the file ready for another line.
func (e *endpoint) resume(file *os.File, quiz *recall.Quiz) error {
	content, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	text := strings.TrimPrefix(string(content), "\ufeff")
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, recall.ReplyLead) && !strings.HasPrefix(recall.ReplyLead, line) {
			return fmt.Errorf("%s holds something other than saved replies: give --answers a new file", file.Name())
		}
	}
	quiz.Model = e.Model
	if err := quiz.Read(file.Name(), text); err != nil {
		return err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		_, err = file.WriteString("\n")
	}
	return err
}
