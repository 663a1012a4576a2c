package recall

import "github.com/kernelframe/kernelframe/encoder"

// maxK is the most wakes that a value can go unsent under the default refresh.
const maxK = int(encoder.DefaultRefreshAfter)

// Topic is a kind of question.
type Topic int

// The topics.
const (
	Field Topic = iota
	UnnamedRow
	Wording
	NextLine
	HasLine
	Order
	HasMember
	RowCount
	TurnedUnknown
	RemovedRow
	InventedRow
	topicCount
)

func (t Topic) String() string {
	return [...]string{"field", "unnamed row", "wording", "next line", "has line", "order", "has member",
		"row count", "now UNKNOWN", "removed row", "unseen row"}[t]
}

func (t Topic) isFoil() bool      { return t == RemovedRow || t == InventedRow }
func (t Topic) isYesOrNo() bool   { return t == HasLine || t == HasMember }
func (t Topic) asksForLine() bool { return t == Wording || t == NextLine }

const yes, no = "yes", "no"

// band is a range of k. A verdict needs answers in each.
type band struct{ low, high int }

var bands = [...]band{{0, NearK}, {NearK + 1, 10}, {11, maxK}}

func (b band) has(q *Question) bool { return q.Topic != InventedRow && b.low <= q.k && q.k <= b.high }

// Question is asked of every arm alike.
type Question struct {
	Number int // from 1, through the whole quiz
	Topic  Topic
	Text   string
	Answer string
	// Earlier holds the other answers that it had in the conversation.
	Earlier []string

	conversation int
	subject      string   // questions with the same subject and answer are one question in other words
	answers      []string // at each wake of the conversation, or "" where it could not be asked
	known        []string // the same, but also before its subject first appears
	k            int      // wakes since it got its answer
	lapse        lapse
}

// moved reports whether the answer was settled after the conversation's opening keyframe.
func (q *Question) moved() bool { return q.k < len(q.answers)-1 }
