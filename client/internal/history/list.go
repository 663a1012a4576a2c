package history

import (
	"fmt"
	"reflect"

	"github.com/kernelframe/kernelframe/client/internal/wire"
)

// List is a slice of messages of any type.
type List struct{ slice reflect.Value }

// ListOf takes a slice, a pointer to one, or nil.
func ListOf(messages any) (List, error) {
	if messages == nil {
		messages = []any{}
	}
	slice := reflect.Indirect(reflect.ValueOf(messages))
	if slice.Kind() != reflect.Slice || slice.Type().Elem().Kind() == reflect.Uint8 {
		return List{}, fmt.Errorf("want a slice of messages, got %T", messages)
	}
	return List{slice}, nil
}

// Len returns the number of messages.
func (l List) Len() int { return l.slice.Len() }

// Value returns the slice.
func (l List) Value() wire.Value { return wire.Of(l.slice) }

// Target takes a pointer to a slice of messages, and returns them and a way to replace them.
func Target(messages any) (List, func(List), error) {
	list, err := ListOf(messages)
	if err != nil || !list.slice.CanSet() {
		return List{}, nil, fmt.Errorf("want a pointer to a slice of messages, got %T", messages)
	}
	return list, func(edited List) { list.slice.Set(edited.slice) }, nil
}

// ListIn takes the value of a request's history list.
func ListIn(messages wire.Value) (List, bool) { return List{messages.Slice()}, messages.IsList() }

// readingCache keeps what was read from each message, by its fingerprint. A message is judged by its JSON
// form, since the provider gets that, and marshalling an SDK's messages at every turn would cost several
// times what the frame does (BenchmarkTurn in client/providers).
type readingCache map[uint64]*reading

func (c *readingCache) read(messages List, i int) *reading {
	message := messages.slice.Index(i)
	key, ok := fingerprint(message)
	if !ok {
		return readValue(message)
	}
	if known := (*c)[key]; known != nil {
		return known
	}
	if *c == nil || len(*c) > 2*messages.Len()+64 { // most entries are for messages that are gone or changed
		*c = readingCache{}
	}
	fresh := readValue(message)
	(*c)[key] = fresh
	return fresh
}

// readValue reads a message. One that has no JSON form could hide a frame, so it is a miss.
func readValue(message reflect.Value) *reading {
	form, err := wire.Of(message).Decode()
	if err != nil {
		return &reading{marks: []mark{{miss: ForeignFrame}}}
	}
	return readMessage(form)
}
