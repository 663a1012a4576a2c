package recall

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const instructions = `Answer from the state as it is now, after the last KERNEL block above. A dotted path names a section, then any row, then a field. In a path, list[a=b] is the row of that list whose a is b.
Reply with one line for each question: its number, a full stop, and the answer alone. For a value, write absent if the state has no such row or field now, and UNKNOWN if the value, or what holds it, is UNKNOWN. For "whether", write yes or no.
For a line of text, copy the whole line as it reads now. Indents and blank lines do not count. "With the words" means side by side, in any case and with any punctuation between them.
`

// goOn is the user's turn at a wake whose frame has vanished.
const goOn = "Go on.\n"

// Prompt is one whole conversation that ends in a batch of questions.
type Prompt struct {
	Arm       Arm
	Number    int // from 1, within the arm
	Questions []Question
	// Tag names the prompt and has a hash of its text, so that a reply cannot be graded against another.
	Tag string
	*conversation
}

// Turn is one message of a conversation.
type Turn struct{ Role, Text string }

// The roles of turns.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)

func newPrompt(arm Arm, number int, c *conversation, questions []Question) Prompt {
	p := Prompt{Arm: arm, Number: number, Questions: questions, conversation: c}
	hash := sha256.New()
	for _, turn := range p.Turns() {
		hash.Write([]byte(turn.Text))
	}
	p.Tag = fmt.Sprintf("%s-%x", p.name(), hash.Sum(nil)[:3])
	return p
}

func (p *Prompt) name() string { return fmt.Sprintf("%s-%02d", p.Arm, p.Number) }

func (p *Prompt) asks(number int) bool {
	return p.Questions[0].Number <= number && number <= p.Questions[len(p.Questions)-1].Number
}

// Turns returns the conversation. Many chat templates need an assistant turn between two user turns.
func (p *Prompt) Turns() []Turn {
	turns := []Turn{{System, p.legend}}
	for wake, frame := range p.frames {
		turns = append(turns, Turn{User, cmp.Or(frame, goOn)}, Turn{Assistant, p.replies[wake]})
	}
	var questions strings.Builder
	for _, question := range p.Questions {
		fmt.Fprintf(&questions, "%d. %s\n", question.Number, question.Text)
	}
	return append(turns, Turn{User, instructions + "\n" + questions.String()})
}

// Export writes each prompt as a text file, in a folder for each arm. It writes no answers.
func (q *Quiz) Export(dir string) error {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) > 0 {
		return fmt.Errorf("%s is not empty: export to a new folder, so that two quizzes cannot get mixed", dir)
	}
	for _, prompt := range q.Prompts {
		var text strings.Builder
		for _, turn := range prompt.Turns() {
			fmt.Fprintf(&text, "=== %s ===\n%s\n", strings.ToUpper(turn.Role), turn.Text)
		}
		fmt.Fprintf(&text, "Begin your reply with this line:\nANSWERS %s\n", prompt.Tag)
		folder := filepath.Join(dir, prompt.Arm.String())
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%02d.txt", prompt.Number)), []byte(text.String()), 0o666); err != nil {
			return err
		}
	}
	return nil
}
