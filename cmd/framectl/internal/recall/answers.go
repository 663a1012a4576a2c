package recall

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kernelframe/kernelframe/traces"
)

// Reply is a model's whole reply to one prompt. An endpoint's replies are saved as these, one a line.
type Reply struct {
	Prompt string `json:"prompt"` // the tag
	Model  string `json:"model"`
	Text   string `json:"reply"`
}

// ReplyLead begins the line of a saved Reply.
const ReplyLead = `{"prompt"`

var (
	// A number, perhaps in a bullet, a table, bold or JSON; then a separator; then the answer.
	answerLine = regexp.MustCompile("(?i)^[-*+>|#\\s\"`(\\[]*(?:(?:question|answer|q|a)\\s*#?)?(\\d{1,9})[*\"`]*(?:\\.[*`]*\\s|\\s*[):\\]=|\\t]|\\s+[-–—]\\s)(?:\\*\\*\\s)?\\s*(.*)$")
	tagLine    = regexp.MustCompile(`(?i)\b(full|fields|compact|checkpointed)[-/](\d{1,9})(?:-([0-9a-f]{6}))?\b`)
	lineBreak  = regexp.MustCompile(`\r\n?|\n`)
	thinking   = regexp.MustCompile(`(?s)<think(?:ing)?>.*?(?:</think(?:ing)?>|$)`)
)

// ReadFiles adds the answers in files, or in standard input for "-".
func (z *Quiz) ReadFiles(paths []string) error {
	for _, path := range paths {
		text, err := traces.ReadText(path)
		if err := cmp.Or(err, z.Read(path, string(text))); err != nil {
			return err
		} else if len(z.Unanswered()) == len(z.Prompts) {
			return fmt.Errorf("%s has no reply to any prompt", path)
		}
	}
	return nil
}

// Unanswered returns the prompts that have had no reply. Questions that a reply left out count as wrong.
func (z *Quiz) Unanswered() []*Prompt { return slices.DeleteFunc(slices.Clone(z.Prompts), z.hasReply) }

func (z *Quiz) hasReply(p *Prompt) bool {
	return p.isNamed || slices.ContainsFunc(p.questions, func(q *question) bool { return z.said[p.arm][q.number] != "" })
}

// Read adds the answers in a text: replies that each begin with their tag, or saved Reply lines.
func (z *Quiz) Read(name, text string) error {
	var current *Prompt
	inThought := false
	for i, line := range lineBreak.Split(text, -1) {
		var err error
		if line = strings.TrimSpace(line); strings.HasPrefix(line, ReplyLead) {
			var reply Reply
			if json.Unmarshal([]byte(line), &reply) == nil { // a line that a crash cut short is asked again
				err = z.Add(reply)
			}
		} else if inThought || strings.HasPrefix(line, "<think") {
			inThought = !strings.Contains(line, "</think")
		} else if number, answer, ok := parseAnswer(line); ok && current != nil {
			// One tag can serve a whole arm, but a reply that numbers itself wrongly must not spoil another.
			if _, taken := z.said[current.arm][number]; !taken || current.asks(number) {
				z.said[current.arm][number] = answer
			}
		} else if ok {
			err = errors.New(`an answer with no prompt: put a line such as "ANSWERS compact-01" above each reply`)
		} else if tagLine.MatchString(line) {
			current, err = z.promptOf(line)
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", name, i+1, err)
		}
	}
	return nil
}

// Add adds one reply. Nothing in its text can answer for another prompt.
func (z *Quiz) Add(reply Reply) error {
	if z.Model != "" && reply.Model != z.Model {
		return fmt.Errorf("the file has replies from %q: give --answers a file for each model", reply.Model)
	}
	prompt, err := z.promptOf(reply.Prompt)
	if err != nil {
		return err
	}
	first, text := prompt.questions[0].number, strings.TrimSpace(thinking.ReplaceAllString(reply.Text, ""))
	if len(prompt.questions) == 1 && text != "" {
		z.said[prompt.arm][first], _, _ = strings.Cut(text, "\n") // a lone answer needs no number
	}
	for line := range strings.Lines(text) {
		if number, answer, ok := parseAnswer(strings.TrimSpace(line)); ok && prompt.asks(number) {
			z.said[prompt.arm][number] = answer
		}
	}
	return nil
}

func parseAnswer(line string) (number int, answer string, ok bool) {
	match := answerLine.FindStringSubmatch(line)
	if match == nil {
		return 0, "", false
	}
	number, _ = strconv.Atoi(match[1])
	return number, match[2], true
}

func (z *Quiz) promptOf(text string) (*Prompt, error) {
	tag := tagLine.FindStringSubmatch(text)
	if tag == nil {
		return nil, fmt.Errorf("%q is not the tag of a prompt", text)
	}
	number, _ := strconv.Atoi(tag[2])
	for _, prompt := range z.Prompts {
		if prompt.name == fmt.Sprintf("%s-%02d", strings.ToLower(tag[1]), number) && strings.HasSuffix(prompt.Tag, strings.ToLower(tag[3])) {
			prompt.isNamed = true
			return prompt, nil
		}
	}
	return nil, fmt.Errorf("%s is not a prompt of this quiz: use the trace, the flags and the framectl that made it", tag[0])
}
