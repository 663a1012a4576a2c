package recall

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// A reader answers from the words of a question and the frames that it has taken in. It never sees
// the key, and shares no code with what made the questions.
type reader struct {
	takesIn func(*Prompt) []string
	says    func(q *question, found string) string
}

func (r reader) reply(t *testing.T, prompt *Prompt) string {
	frames := prompt.frames()
	if r.takesIn != nil {
		frames = r.takesIn(prompt)
	}
	held, text := compose(t, frames), "ANSWERS "+prompt.Tag+"\n"
	for _, q := range prompt.questions {
		answer := lookUp(held, q.text)
		if r.says != nil {
			answer = r.says(q, answer)
		}
		text += fmt.Sprintf("%d. %s\n", q.number, answer)
	}
	return text
}

func (r reader) sit(t *testing.T, quiz *Quiz) *Report {
	quiz = unanswered(quiz)
	for _, prompt := range quiz.Prompts {
		must(t, quiz.Read("replies", r.reply(t, prompt)))
	}
	return quiz.Grade(0.2)
}

// unanswered returns a copy of a quiz for another reader.
func unanswered(quiz *Quiz) *Quiz {
	fresh := &Quiz{arms: quiz.arms, questions: quiz.questions, said: map[Arm]map[int]string{full: {}, fields: {}, compact: {}, checkpointed: {}}}
	for _, prompt := range quiz.Prompts {
		fresh.Prompts = append(fresh.Prompts, new(*prompt))
	}
	return fresh
}

// frames returns the frame of each turn, or "" if it has vanished.
func (p *Prompt) frames() (frames []string) {
	for pair := range slices.Chunk(p.Messages[1:len(p.Messages)-1], 2) {
		frames = append(frames, strings.TrimPrefix(pair[0].Content, "Go on.\n"))
	}
	return frames
}

func (p *Prompt) replies() (replies []string) {
	for pair := range slices.Chunk(p.Messages[1:len(p.Messages)-1], 2) {
		replies = append(replies, pair[1].Content)
	}
	return replies
}

// compose reads frames from their text alone.
func compose(t *testing.T, frames []string) *notation.Node {
	t.Helper()
	var reader guards.Reader
	var held guards.Copy
	for _, frame := range frames {
		if frame != "" {
			must(t, reader.Read(&held, frame))
		}
	}
	return held.Kernel()
}

const quoted = `"(?:[^"\\]|\\.)*"`

var (
	step      = regexp.MustCompile(`\[(` + quoted + `|[^=]+)=(` + quoted + `|[^\]]+)\]|` + quoted + `|[^.\[]+`)
	asksCount = regexp.MustCompile(`^the number of rows in (.+)$`)
	asksWords = regexp.MustCompile(`^the line of (.+?) with the words «(.+) (.+)»$`)
	asksHas   = regexp.MustCompile(`^whether (.+?) has (?:exactly the line «(.+)»|the member (.+)|the row with (.+?)=(.+))$`)
	asksOrder = regexp.MustCompile(`^the (?:line|member|(.+?) of the row) that is (first|last|next) in (.+?)(?: after (?:«(.+)»|(?:the row with .+?=)?(.+)))?$`)
)

// find returns the node at a path. Where there is none, it returns a scalar that says so.
func find(node *notation.Node, path string) *notation.Node {
	for _, part := range step.FindAllStringSubmatch(path, -1) {
		if node.Kind == notation.Scalar && node.Text == notation.Unknown {
			break
		}
		var next *notation.Node
		if part[1] == "" {
			next = node.Member(part[0])
		} else if i := only(labels(node, part[1]), part[2]); i >= 0 {
			next = &node.Members[i]
		}
		if node = next; node == nil {
			return &notation.Node{Text: notation.Absent}
		}
	}
	return node
}

// labels returns a text's lines, a list's members, or each row's value of a field.
func labels(node *notation.Node, field string) (all []string) {
	for _, member := range node.Members {
		switch {
		case node.Kind == notation.Rows && node.Text == field:
			all = append(all, member.Name)
		case field != "":
			all = append(all, find(&member, field).Text)
		case strings.TrimSpace(member.Text) != "" || node.Kind != notation.Lines:
			all = append(all, strings.TrimSpace(member.Text))
		}
	}
	return all
}

// only returns where a label stands if it stands once, or else -1, so that an ambiguous question is missed.
func only(all []string, label string) int {
	if i := slices.Index(all, label); !slices.Contains(all[i+1:], label) {
		return i
	}
	return -1
}

func lookUp(root *notation.Node, question string) string {
	if m := asksCount.FindStringSubmatch(question); m != nil {
		return strconv.Itoa(len(find(root, m[1]).Members))
	}
	if m := asksHas.FindStringSubmatch(question); m != nil {
		return map[bool]string{true: yes, false: no}[slices.Contains(labels(find(root, m[1]), m[4]), m[2]+m[3]+m[5])]
	}
	if m := asksWords.FindStringSubmatch(question); m != nil {
		words := regexp.MustCompile(`(?i)(^|[^\pL\pN])` + m[2] + `[^\pL\pN]+` + m[3] + `($|[^\pL\pN])`)
		if lines := slices.DeleteFunc(labels(find(root, m[1]), ""), func(line string) bool { return !words.MatchString(line) }); len(lines) == 1 {
			return lines[0]
		}
		return notation.Absent
	}
	if m := asksOrder.FindStringSubmatch(question); m != nil {
		all := labels(find(root, m[3]), m[1])
		i := map[string]int{"first": 0, "last": len(all) - 1, "next": only(all, m[4]+m[5]) + 1}[m[2]]
		if i < 0 || i >= len(all) || m[2] == "next" && i == 0 {
			return notation.Absent
		}
		return all[i]
	}
	return find(root, question).Text
}
