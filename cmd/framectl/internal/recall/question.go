package recall

import "github.com/kernelframe/kernelframe/encoder"

// nearK is the limit of the first verdict. maxK, that of the second, is the most turns that a value can go unsent by default.
const nearK, maxK = 3, int(encoder.DefaultRefreshAfter)

// topic is a kind of question.
type topic string

const (
	field         topic = "field"
	unnamedRow    topic = "unnamed row"
	wording       topic = "wording"
	nextLine      topic = "next line"
	hasLine       topic = "has line"
	order         topic = "order"
	hasMember     topic = "has member"
	rowCount      topic = "row count"
	turnedUnknown topic = "now UNKNOWN"
	removedRow    topic = "removed row"
	unseenRow     topic = "unseen row"
)

var topics = []topic{field, unnamedRow, wording, nextLine, hasLine, order, hasMember, rowCount, turnedUnknown, removedRow, unseenRow}

func (t topic) has(q *question) bool { return q.topic == t }
func (t topic) isFoil() bool         { return t == removedRow || t == unseenRow }
func (t topic) isYesOrNo() bool      { return t == hasLine || t == hasMember }

const yes, no = "yes", "no"

// band is a range of k. A verdict needs answers in each.
type band struct{ low, high int }

var bands = []band{{0, nearK}, {nearK + 1, 10}, {11, maxK}}

func (b band) has(q *question) bool { return q.topic != unseenRow && b.low <= q.k && q.k <= b.high }

// question is asked of every arm alike.
type question struct {
	record
	earlier []string // the other answers that it had in the conversation
	k       int      // turns since it got its answer
	lapse   lapse

	number, conversation int // the number runs from 1 through the whole quiz
}

// moved reports whether the answer was settled after the conversation's opening keyframe.
func (q *question) moved() bool { return q.k < len(q.answers)-1 }

func where(questions []*question, fits func(*question) bool) (found []*question) {
	for _, q := range questions {
		if fits(q) {
			found = append(found, q)
		}
	}
	return found
}
