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

// Run asks each prompt that the file at path has no reply to, and appends every reply as it comes, so
// that a run that is stopped in any way can resume. Reaching the cap on calls is not an error.
func (e *Endpoint) Run(ctx context.Context, quiz *recall.Quiz, path string, notes *os.File) (*recall.Answers, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // every write has been checked
	answers := recall.NewAnswers(quiz)
	if err := e.resume(file, answers); err != nil {
		return nil, err
	}
	var pending []*recall.Prompt
	for i := range quiz.Prompts {
		if !answers.Replied(&quiz.Prompts[i]) {
			pending = append(pending, &quiz.Prompts[i])
		}
	}
	note := func(format string, args ...any) { _, _ = fmt.Fprintf(notes, format+"\n", args...) }
	note("%d of %d prompts have a reply in %s.", len(quiz.Prompts)-len(pending), len(quiz.Prompts), path)
	if len(pending) == 0 {
		return answers, nil
	}
	asked, cut, err := e.askAll(ctx, pending, file, answers, notes)
	if cut > 0 {
		note("%d replies were cut short by the limit on output: raise it with --params, or lower --batch.", cut)
	}
	if errors.Is(err, errCapReached) {
		note("Stopped at --max-calls with %d prompts left. Run the same command to go on.", len(pending)-asked)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w (the replies so far are saved: run the same command to go on)", pending[asked].Tag, err)
	}
	return answers, nil
}

func (e *Endpoint) askAll(ctx context.Context, pending []*recall.Prompt, file io.Writer, answers *recall.Answers, terminal *os.File) (asked, cut int, err error) {
	bar := progress.Bar(terminal, "asking", int64(len(pending)), progressbar.OptionShowCount())
	defer func() { _ = bar.Finish() }()
	saved := json.NewEncoder(file)
	for ; asked < len(pending); asked++ {
		_ = bar.Set(asked) // a bar that cannot be drawn is no reason to stop
		reply, short, err := e.ask(ctx, pending[asked])
		if err == nil {
			err = errors.Join(saved.Encode(reply), answers.Add(reply))
		}
		if err != nil {
			return asked, cut, err
		}
		if short {
			cut++
		}
	}
	return asked, cut, nil
}

// resume reads the replies that are saved, and leaves the file ready for another line.
func (e *Endpoint) resume(file *os.File, answers *recall.Answers) error {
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
	if err := answers.Read(file.Name(), text); err != nil {
		return err
	}
	for model := range answers.Models {
		if model != e.model {
			return fmt.Errorf("%s has replies from %q: give --answers a file for each model", file.Name(), model)
		}
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		_, err = file.WriteString("\n")
	}
	return err
}
