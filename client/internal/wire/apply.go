package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Apply returns the value with one of the server's edits made at path.
func (v Value) Apply(edit *pb.Edit, path []string) (Value, error) {
	var value any
	if edit.GetOperation() != pb.Operation_OPERATION_REMOVE {
		if err := json.Unmarshal([]byte(edit.GetValueJson()), &value); err != nil {
			return v, err
		}
	}
	if v.v.IsValid() && isLangChain(v.v.Type()) && edit.GetOperation() == pb.Operation_OPERATION_INSERT {
		// Its parts are interfaces, so a part can be made only inside a message.
		alone, err := Of(Object{"role": "human", "parts": []any{Of(value).With("type", "text").Interface()}}).As(v.v.Type())
		if err != nil {
			return v, err
		}
		value = Of(alone).Get("parts").Items()[0]
	}
	return v.apply(edit.GetOperation(), path, value)
}

func (v Value) apply(operation pb.Operation, path []string, value any) (Value, error) {
	if len(path) == 0 {
		switch operation {
		case pb.Operation_OPERATION_WRAP:
			if v.IsList() { // a new message, whose type has no string for its content
				return v, nil
			}
			return Of([]any{Of(value).With("text", v.Text()).Interface()}), nil
		case pb.Operation_OPERATION_EXTEND:
			return Of(v.Text() + Of(value).Text()), nil
		}
		return Of(value), nil
	}
	list := v.Slice()
	if !list.IsValid() {
		edited, err := v.Get(path[0]).apply(operation, path[1:], value)
		return v.With(path[0], edited), err
	}
	at, err := strconv.Atoi(path[0])
	inserts := len(path) == 1 && operation == pb.Operation_OPERATION_INSERT
	switch {
	case err != nil || at < 0 || at > list.Len() || at == list.Len() && !inserts:
		return v, fmt.Errorf("an edit names the member %q of a list of %d", path[0], list.Len())
	case inserts:
		return v.Splice(at, at, value), nil
	case len(path) == 1 && operation == pb.Operation_OPERATION_REMOVE:
		return v.Splice(at, at+1), nil
	}
	edited, err := Of(list.Index(at)).apply(operation, path[1:], value)
	return v.Splice(at, at+1, edited), err
}

// Messages is a list of messages that takes edits. It copies the list before it first writes to it.
type Messages struct {
	List  reflect.Value
	owned bool
}

// Own makes the list a copy, without the messages at some rising indexes.
func (m *Messages) Own(without []uint32) {
	const room = 4 // for the frame, and the reply that the caller will append
	copied, from := reflect.MakeSlice(m.List.Type(), 0, m.List.Len()+room), 0
	for _, at := range without {
		copied, from = reflect.AppendSlice(copied, m.List.Slice(from, int(at))), int(at)+1
	}
	m.List, m.owned = reflect.AppendSlice(copied, m.List.Slice(from, m.List.Len())), true
}

// Apply makes an edit whose path starts with an index. If the list's type cannot hold an edited message, it becomes []any.
func (m *Messages) Apply(edit *pb.Edit, path []string) error {
	element, length := m.List.Type().Elem(), m.List.Len()
	at, err := strconv.Atoi(path[0])
	inserts := len(path) == 1 && edit.GetOperation() == pb.Operation_OPERATION_INSERT
	if err != nil || at < 0 || at > length || at == length && !inserts {
		return fmt.Errorf("an edit names message %q of %d", path[0], length)
	}
	if !m.owned {
		m.Own(nil)
	}
	switch {
	case inserts:
		message, err := newMessage(element, edit.GetValueJson())
		if err != nil {
			return err
		}
		m.List = reflect.Append(m.List, message)
		reflect.Copy(m.List.Slice(at+1, length+1), m.List.Slice(at, length))
		m.List.Index(at).Set(message)
	case len(path) == 1 && edit.GetOperation() == pb.Operation_OPERATION_REMOVE:
		m.List = reflect.AppendSlice(m.List.Slice(0, at), m.List.Slice(at+1, length))
	default:
		edited, err := Of(m.List.Index(at)).Apply(edit, path[1:])
		if err != nil {
			return err
		}
		if fitted, err := edited.As(element); err == nil {
			m.List.Index(at).Set(fitted)
		} else {
			m.List = Of(m.List).Splice(at, at+1, edited).Slice()
		}
	}
	return nil
}

// newMessage decodes a message of one text into the list's own type. An SDK's type decodes only some of the
// forms that its API accepts, and an empty list does not show the server its shape, so other forms are tried too.
func newMessage(element reflect.Type, text string) (reflect.Value, error) {
	var given any
	if err := json.Unmarshal([]byte(text), &given); err != nil {
		return reflect.Value{}, err
	}
	message := Of(given)
	role, words := cmp.Or(message.Get("role").Text(), "user"), message.Text()+message.Get("content").Text()
	for _, part := range append(message.Get("content").Items(), message.Get("parts").Items()...) {
		words += part.Get("text").Text()
	}
	var content any = words
	if parts := message.Get("content"); parts.IsList() {
		content = parts.Interface()
	}
	typed, untyped := []any{Object{"type": "text", "text": words}}, []any{Object{"text": words}}
	forms := []any{
		given, Object{"type": "message", "role": role, "content": content}, Object{"role": role, "content": typed},
		Object{"role": role, "content": words}, Object{"role": role, "parts": untyped}, Object{"role": role, "content": untyped}, words,
	}
	if message.Get("clear_at").IsSet() {
		forms = []any{given, message.With("content", typed).Interface()}
	} else if isLangChain(element) {
		forms = []any{Object{"role": cmp.Or(langChainRoles[role], role), "parts": typed}}
	}
	for _, form := range forms {
		if fitted, err := Of(form).As(element); err == nil || errors.Is(err, ErrNoAdapter) {
			return fitted, err
		}
	}
	return reflect.Value{}, fmt.Errorf(`the JSON form of %s cannot be {"role": %q, "content": text}`, element, role)
}

// TakesClearAt reports whether a list's type can store Anthropic's transient system message.
func TakesClearAt(list reflect.Value) bool {
	_, err := newMessage(list.Type().Elem(), `{"role":"system","content":"text","clear_at":"next_user_message"}`)
	return err == nil
}
