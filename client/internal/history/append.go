package history

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// End is the end of a caller's slice, where a frame may go.
type End struct {
	List                 // the messages that are to stay
	target reflect.Value // the caller's slice
	form   form
}

// form is one way to write a frame as a message, as decoded JSON.
type form func(text string) any

func asString(text string) any  { return text }
func asMessage(text string) any { return object{"role": "user", "content": text} }

// forms are tried in order, because each SDK's type decodes only some of what its API accepts.
var forms = []form{
	asMessage,
	func(text string) any {
		return object{"role": "user", "content": []any{object{"type": "text", "text": text}}}
	},
	func(text string) any { return object{"type": "message", "role": "user", "content": text} },
	asString,
}

// EndOf takes a pointer to a slice of messages. It fails if a frame cannot go next.
func (l *Ledger) EndOf(messages any) (End, error) {
	list, err := ListOf(messages)
	if err != nil || !list.slice.CanSet() {
		return End{}, fmt.Errorf("want a pointer to a slice of messages, got %T", messages)
	}
	if err := l.requireResults(list); err != nil {
		return End{}, err
	}
	element, last := list.slice.Type().Elem(), list.Len()-1
	if last >= 0 && element.Kind() != reflect.Struct && l.cache.read(list, last).isString {
		return End{list, list.slice, asString}, nil
	}
	form, err := formFor(element)
	return End{list, list.slice, form}, err
}

// Append sets the caller's slice to the messages that stay, and then a frame's text.
func (e End) Append(text string) error {
	message, err := e.form.build(e.slice.Type().Elem(), text)
	if err == nil {
		e.target.Set(reflect.Append(e.slice, message))
	}
	return err
}

// AppendNothing sets the caller's slice to the messages that stay.
func (e End) AppendNothing() { e.target.Set(e.slice) }

// IsRedundant reports whether text is an empty delta that would come straight after a frame, with no new panes.
func (l *Ledger) IsRedundant(messages List, text string) bool {
	block, panes, _ := strings.Cut(text, "\n\n")
	if !sameText(block, DeltaLead) || messages.Len() == 0 {
		return false
	}
	marks := l.cache.read(messages, messages.Len()-1).marks
	if len(marks) == 0 || marks[0].frame == "" {
		return false
	}
	_, shown, _ := strings.Cut(marks[0].frame, "\n\n")
	return panes == "" || sameText(panes, shown)
}

// requireResults fails if a tool call is still open: providers refuse anything between it and its result.
func (l *Ledger) requireResults(messages List) error {
	answered := map[string]bool{}
	for i := messages.Len() - 1; i >= 0; i-- {
		message := l.cache.read(messages, i)
		if message.startsTurn {
			break
		}
		for _, id := range message.results {
			answered[id] = true
		}
		for _, id := range message.calls {
			if !answered[id] {
				return fmt.Errorf("messages[%d]: tool call %q has no result yet, and a frame cannot come before it", i, id)
			}
		}
	}
	return nil
}

var formsByType sync.Map // reflect.Type to form

// formFor tries each form on a message of the type element, and returns the first that a scan still finds.
func formFor(element reflect.Type) (form, error) {
	if known, ok := formsByType.Load(element); ok {
		return known.(form), nil
	}
	const trial = DeltaLead + "\n"
	for _, candidate := range forms {
		if message, err := candidate.build(element, trial); err == nil && slices.Equal(readValue(message).marks, []mark{{frame: trial}}) {
			formsByType.Store(element, candidate)
			return candidate, nil
		}
	}
	return nil, fmt.Errorf(`the JSON form of %s cannot be {"role": "user", "content": text}`, element)
}

func (f form) build(element reflect.Type, text string) (reflect.Value, error) {
	message, value := reflect.New(element), f(text)
	if plain := reflect.ValueOf(value); plain.Type().AssignableTo(element) {
		message.Elem().Set(plain)
		return message.Elem(), nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return reflect.Value{}, err
	}
	return message.Elem(), json.Unmarshal(encoded, message.Interface())
}
