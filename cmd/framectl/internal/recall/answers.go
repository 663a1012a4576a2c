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

// Answers holds what a reader said to a quiz.
type Answers struct {
	quiz    *Quiz
	prompts map[string]*Prompt // by name
	given   [len(armTable)]map[int]string
	replied map[*Prompt]bool
	// Models has the models that saved replies name.
	Models map[string]bool
}

// NewAnswers returns an empty sheet for a quiz.
func NewAnswers(quiz *Quiz) *Answers {
	a := &Answers{quiz: quiz, prompts: map[string]*Prompt{}, replied: map[*Prompt]bool{}, Models: map[string]bool{}}
	for i := range quiz.Prompts {
		a.prompts[quiz.Prompts[i].name()] = &quiz.Prompts[i]
	}
	for arm := range a.given {
		a.given[arm] = map[int]string{}
	}
	return a
}

// Replied reports whether a prompt has had a reply. Questions that the reply left out count as wrong.
func (a *Answers) Replied(prompt *Prompt) bool {
	return a.replied[prompt] || slices.ContainsFunc(prompt.Questions, func(q Question) bool { return a.given[prompt.Arm][q.Number] != "" })
}

var (
	// A number, perhaps in a bullet, a table, bold or JSON; then a separator; then the answer.
	answerLine = regexp.MustCompile("(?i)^[-*+>|#\\s\"`(\\[]*(?:(?:question|answer|q|a)\\s*#?)?(\\d{1,9})[*\"`]*(?:\\.[*`]*\\s|\\s*[):\\]=|\\t]|\\s+[-–—]\\s)(?:\\*\\*\\s)?\\s*(.*)$")
	tagLine    = regexp.MustCompile(`(?i)\b(` + strings.Join(armNames(), "|") + `)[-/](\d{1,9})(?:-([0-9a-f]{6}))?\b`)
	lineBreak  = regexp.MustCompile(`\r\n?|\n`)
	thinking   = regexp.MustCompile(`(?s)<think(?:ing)?>.*?(?:</think(?:ing)?>|$)`)
)

// ReadFile adds the answers in a file, or in standard input for "-".
func (a *Answers) ReadFile(path string) error {
	text, err := traces.ReadText(path)
	if err != nil {
		return err
	}
	if err := a.Read(path, string(text)); err != nil || len(a.replied) > 0 {
		return err
	}
	return fmt.Errorf("%s has no reply to any prompt", path)
}

// Read adds the answers in a text: replies that each begin with their tag, or saved Reply lines.
func (a *Answers) Read(name, text string) error {
	var current *Prompt
	inThought, untagged := false, 0
	for i, line := range lineBreak.Split(text, -1) {
		var err error
		if line = strings.TrimSpace(line); strings.HasPrefix(line, ReplyLead) {
			var reply Reply
			if json.Unmarshal([]byte(line), &reply) == nil { // a line that a crash cut short is asked again
				err = a.Add(reply)
			}
		} else if inThought || strings.HasPrefix(line, "<think") {
			inThought = !strings.Contains(line, "</think")
		} else if number, answer, ok := parseAnswer(line); ok && current != nil {
			// One tag can serve a whole arm, but a reply that numbers itself wrongly must not spoil another.
			if _, taken := a.given[current.Arm][number]; !taken || current.asks(number) {
				a.given[current.Arm][number] = answer
			}
		} else if ok && untagged == 0 {
			untagged = i + 1
		} else if tag := tagLine.FindStringSubmatch(line); tag != nil {
			current, err = a.promptOf(tag)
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
func (a *Answers) Add(reply Reply) error {
	tag := tagLine.FindStringSubmatch(reply.Prompt)
	if tag == nil {
		return fmt.Errorf("%q is not the tag of a prompt", reply.Prompt)
	}
	prompt, err := a.promptOf(tag)
	if err != nil {
		return err
	}
	a.replied[prompt], a.Models[reply.Model] = true, true
	first, text := prompt.Questions[0].Number, strings.TrimSpace(thinking.ReplaceAllString(reply.Text, ""))
	if len(prompt.Questions) == 1 && text != "" {
		a.given[prompt.Arm][first], _, _ = strings.Cut(text, "\n") // a lone answer needs no number
	}
	for line := range strings.Lines(text) {
		if number, answer, ok := parseAnswer(strings.TrimSpace(line)); ok && prompt.asks(number) {
			a.given[prompt.Arm][number] = answer
		}
	}
	return nil
}

func parseAnswer(line string) (number int, answer string, ok bool) {
	match := answerLine.FindStringSubmatch(line)
	if match == nil {
		return 0, "", false
	}
	number, err := strconv.Atoi(match[1])
	return number, match[2], err == nil
}

func (a *Answers) promptOf(tag []string) (*Prompt, error) {
	number, _ := strconv.Atoi(tag[2])
	prompt := a.prompts[fmt.Sprintf("%s-%02d", strings.ToLower(tag[1]), number)]
	if prompt == nil || !strings.HasSuffix(prompt.Tag, strings.ToLower(tag[3])) {
		return nil, fmt.Errorf("%s is not a prompt of this quiz: use the trace, the flags and the framectl that made it", tag[0])
	}
	a.replied[prompt] = true
	return prompt, nil
}
