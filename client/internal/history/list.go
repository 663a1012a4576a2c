package history

import (
	"encoding/json"
	"fmt"
	"reflect"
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

// readValue takes an addressable message. One that has no JSON form could hide a frame, so it is a miss.
func readValue(message reflect.Value) *reading {
	if form := message.Interface(); isPlain(form, 0) {
		return readMessage(form)
	}
	var form any
	text, err := json.Marshal(message.Addr().Interface())
	if err != nil || json.Unmarshal(text, &form) != nil {
		return &reading{marks: []mark{{miss: ForeignFrame}}}
	}
	return readMessage(form)
}

// isPlain reports whether value is its own JSON form.
func isPlain(value any, depth int) bool {
	switch value := value.(type) {
	case nil, string, bool, float64, int:
		return true
	case []any:
		for _, member := range value {
			if depth > maxDepth || !isPlain(member, depth+1) {
				return false
			}
		}
		return value != nil
	case object:
		for _, member := range value {
			if depth > maxDepth || !isPlain(member, depth+1) {
				return false
			}
		}
		return value != nil
	}
	return false
}
