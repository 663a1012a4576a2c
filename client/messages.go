package client

import (
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"

	"github.com/kernelframe/kernelframe/client/internal/wire"
)

// listOf takes a slice, a pointer to one, or nil.
func listOf(messages any) (reflect.Value, error) {
	if messages == nil {
		messages = []any{}
	}
	list := reflect.Indirect(reflect.ValueOf(messages))
	if list.Kind() != reflect.Slice || list.Type().Elem().Kind() == reflect.Uint8 {
		return list, because(ErrMessages, fmt.Errorf("want a slice of messages, got %T", messages))
	}
	return list, nil
}

// snapshot is the list of messages as a stream last sent it.
type snapshot struct {
	element  reflect.Type
	messages []sentMessage
}

type sentMessage struct {
	watch wire.Watch
	hash  uint64 // of its JSON, for a history that is loaded anew at each turn
}

var seed = maphash.MakeSeed()

// update returns how many messages at the start of list the server has, and the JSON of the rest, which must then be sent.
func (s *snapshot) update(list reflect.Value) (unchanged int, rest []string, err error) {
	sameType, before := list.Type().Elem() == s.element, len(s.messages)
	s.element = list.Type().Elem()
	defer func() {
		if err != nil {
			s.element, s.messages = nil, s.messages[:unchanged]
		}
	}()
	for i := range list.Len() {
		message, wasSent := list.Index(i), i == unchanged && i < len(s.messages)
		if wasSent && sameType && s.messages[i].watch.Unchanged(message) {
			unchanged++
			continue
		}
		text, err := wire.Of(message).JSON()
		if err != nil {
			return unchanged, nil, because(ErrMessages, fmt.Errorf("messages[%d] has no JSON form: %w", i, err))
		}
		sent := sentMessage{wire.NewWatch(message), maphash.String(seed, text)}
		if wasSent && s.messages[i].hash == sent.hash {
			s.messages[i] = sent
			unchanged++
		} else {
			s.messages, rest = append(s.messages[:i], sent), append(rest, text)
		}
	}
	if list.Len() < before {
		s.messages = slices.Clone(s.messages[:list.Len()]) // to let go of the messages that are gone
	}
	return unchanged, rest, nil
}
