package recall

import (
	"fmt"
	"slices"

	"github.com/kernelframe/kernelframe/encoder"
)

// maxK is the most wakes that a field can go unsent under the default refresh.
const maxK = int(encoder.DefaultRefreshAfter)

// Topic is a row of the report: a value of k, or one of the constants below.
type Topic int

// The topics that are not one value of k.
const (
	OtherK Topic = Topic(maxK) + 1 + iota
	TurnedUnknown
	RowCount
	RemovedRow
	InventedRow
)

var (
	// ks are the values of k that a verdict needs.
	ks     = []Topic{0, 1, 2, 3, 5, 10, 20, Topic(maxK)}
	topics = append(slices.Clone(ks), OtherK, TurnedUnknown, RowCount, RemovedRow, InventedRow)
)

// byTopic holds a count for each topic.
type byTopic [InventedRow + 1]int

func topicOfAge(age int) Topic {
	if slices.Contains(ks, Topic(age)) {
		return Topic(age)
	}
	return OtherK
}

func (t Topic) String() string {
	if t < OtherK {
		return fmt.Sprintf("k=%d", int(t))
	}
	return [...]string{"other k", "now UNKNOWN", "row count", "removed row", "unseen row"}[t-OtherK]
}

func (t Topic) isFoil() bool { return t == RemovedRow || t == InventedRow }

// Question is asked of every arm alike.
type Question struct {
	Number int // from 1, through the whole quiz
	Topic  Topic
	Anchor string
	Answer string
	// Earlier holds the other values that the conversation had for it, oldest first.
	Earlier []string

	conversation int
	age          int  // of a field: wakes since it took its value
	moved        bool // the answer was settled after the conversation's opening keyframe
}

func (q *Question) text() string {
	if q.Topic == RowCount {
		return "number of rows in " + q.Anchor
	}
	return q.Anchor
}
