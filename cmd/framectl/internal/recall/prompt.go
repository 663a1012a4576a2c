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

// Prompt is one whole conversation that ends in a batch of questions.
type Prompt struct {
	Messages []Message
	// Tag is the prompt's name and a hash of its text, so that a reply cannot be graded against another.
	Tag string

	name      string // its arm, and its number in the arm
	arm       Arm
	questions []*question
	tokens    int  // of the frames
	isNamed   bool // by a reply
}

// Message is one of a conversation's, as Chat Completions takes it.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func newPrompt(arm Arm, number int, frames conversation, replies []string, questions []*question) *Prompt {
	p := &Prompt{name: fmt.Sprintf("%s-%02d", arm, number), arm: arm, questions: questions, Messages: []Message{{"system", frames[0].GetLegend()}}}
	for turn, frame := range frames {
		text := "Go on.\n" // many chat templates need a user's message between two replies
		if !frames.hasVanished(turn) {
			text, p.tokens = frame.GetText(), p.tokens+int(frame.GetTokens().GetText())
		}
		p.Messages = append(p.Messages, Message{"user", text}, Message{"assistant", replies[turn]})
	}
	asked := instructions + "\n"
	for _, q := range questions {
		asked += fmt.Sprintf("%d. %s\n", q.number, q.text)
	}
	p.Messages = append(p.Messages, Message{"user", asked})
	hash := sha256.New()
	for _, message := range p.Messages {
		hash.Write([]byte(message.Content))
	}
	p.Tag = fmt.Sprintf("%s-%x", p.name, hash.Sum(nil)[:3])
	return p
}

func (p *Prompt) asks(number int) bool {
	return p.questions[0].number <= number && number <= p.questions[len(p.questions)-1].number
}

// Export writes each prompt as a text file, in a folder for each arm. It writes no answers.
func (z *Quiz) Export(dir string) error {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) > 0 {
		return fmt.Errorf("%s is not empty: export to a new folder, so that two quizzes cannot get mixed", dir)
	}
	for _, prompt := range z.Prompts {
		var text strings.Builder
		for _, message := range prompt.Messages {
			fmt.Fprintf(&text, "=== %s ===\n%s\n", strings.ToUpper(message.Role), message.Content)
		}
		fmt.Fprintf(&text, "Begin your reply with this line:\nANSWERS %s\n", prompt.Tag)
		path := filepath.Join(dir, strings.Replace(prompt.name, "-", "/", 1)+".txt")
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text.String()), 0o666)); err != nil {
			return err
		}
	}
	return nil
}
