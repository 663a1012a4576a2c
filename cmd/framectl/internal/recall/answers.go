package recall

import (
	"encoding/json"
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

// ReadFile adds the answers in a file, or in standard input for "-".
func (z *Quiz) ReadFile(path string) error {
	text, err := traces.ReadText(path)
	if err != nil {
		return err
	}
	if err := z.Read(path, string(text)); err != nil || slices.ContainsFunc(z.Prompts, func(p *Prompt) bool { return p.Replied }) {
		return err
	}
	return fmt.Errorf("%s has no reply to any prompt", path)
}

// Read adds the answers in a text: replies that each begin with their tag, or saved Reply lines.
func (z *Quiz) Read(name, text string) error {
	var current *Prompt
	inThought, untagged := false, 0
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
				z.say(current.arm, number, answer)
			}
		} else if ok && untagged == 0 {
			untagged = i + 1
		} else if tag := tagLine.FindStringSubmatch(line); tag != nil {
			current, err = z.promptOf(tag)
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", name, i+1, err)
		}
	}
	if untagged > 0 {
		return fmt.Errorf("%s, line %d: an answer with no prompt: put a line such as \"ANSWERS compact-01\" above each reply", name, untagged)
	}
	return nil
}

// Add adds one reply. Nothing in its text can answer for another prompt.
func (z *Quiz) Add(reply Reply) error {
	tag := tagLine.FindStringSubmatch(reply.Prompt)
	if tag == nil {
		return fmt.Errorf("%q is not the tag of a prompt", reply.Prompt)
	}
	prompt, err := z.promptOf(tag)
	if err != nil {
		return err
	}
	z.Models[reply.Model] = true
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

// say notes an answer, which counts as a reply to the prompt that asks for it.
func (z *Quiz) say(arm Arm, number int, answer string) {
	z.said[arm][number] = answer
	for _, p := range z.Prompts {
		p.Replied = p.Replied || p.arm == arm && p.asks(number) && answer != ""
	}
}

func parseAnswer(line string) (number int, answer string, ok bool) {
	match := answerLine.FindStringSubmatch(line)
	if match == nil {
		return 0, "", false
	}
	number, _ = strconv.Atoi(match[1])
	return number, match[2], true
}

func (z *Quiz) promptOf(tag []string) (*Prompt, error) {
	number, _ := strconv.Atoi(tag[2])
	for _, prompt := range z.Prompts {
		if prompt.name == fmt.Sprintf("%s-%02d", strings.ToLower(tag[1]), number) && strings.HasSuffix(prompt.Tag, strings.ToLower(tag[3])) {
			prompt.Replied = true
			return prompt, nil
		}
	}
	return nil, fmt.Errorf("%s is not a prompt of this quiz: use the trace, the flags and the framectl that made it", tag[0])
}
