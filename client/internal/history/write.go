package history

import (
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/kernelframe/kernelframe/client/internal/models"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

// formsByKind remembers which form a kind of message takes, since finding it costs far more than using it.
var formsByKind sync.Map // messageKind to int

type messageKind struct {
	element        reflect.Type
	provider, role string
}

// NewMessage returns a message of the list's own type, in provider's shape if the type allows it.
func (l List) NewMessage(provider, role, text string) (reflect.Value, error) {
	element := l.slice.Type().Elem()
	typed := []any{object{"type": "text", "text": text}}
	gemini := object{"role": role, "parts": []any{object{"text": text}}}
	bedrock := object{"role": role, "content": []any{object{"text": text}}}
	// They are tried in order, because each SDK's type decodes only some of what its API accepts.
	forms := []any{
		object{"role": role, "content": text}, object{"role": role, "content": typed},
		object{"type": "message", "role": role, "content": text}, gemini, bedrock, text,
	}
	switch {
	case wire.IsLangChain(element) && role == "user":
		forms = []any{object{"role": "human", "parts": typed}}
	case wire.IsLangChain(element):
		forms = []any{object{"role": "system", "parts": typed}}
	case provider == models.Gemini:
		forms = append([]any{gemini}, forms...)
	case provider == models.Bedrock:
		forms = append([]any{bedrock}, forms...)
	}
	kind := messageKind{element, provider, role}
	if known, ok := formsByKind.Load(kind); ok {
		return wire.Of(forms[known.(int)]).As(element)
	}
	for i, form := range forms {
		if message, err := wire.Of(form).As(element); err == nil {
			formsByKind.Store(kind, i)
			return message, nil
		} else if errors.Is(err, wire.ErrNoAdapter) {
			return message, err
		}
	}
	return reflect.Value{}, fmt.Errorf(`the JSON form of %s cannot be {"role": %q, "content": text}`, element, role)
}

// canWrite fails if no frame can be written in the list's type.
func (l List) canWrite(provider string) (err error) {
	if _, known := formsByKind.Load(messageKind{l.slice.Type().Elem(), provider, "user"}); !known {
		_, err = l.NewMessage(provider, "user", DeltaLead)
	}
	return err
}

// TakesClearAt reports whether the list's type can store Anthropic's transient system message.
func (l List) TakesClearAt() bool {
	_, err := l.newClearing(DeltaLead)
	return err == nil
}

func (l List) newClearing(text string) (reflect.Value, error) {
	message, err := l.NewMessage(models.Anthropic, "system", text)
	if err != nil {
		return message, err
	}
	return wire.Of(message).With("clear_at", "next_user_message").As(l.slice.Type().Elem())
}

// insert works as the built-in append does at the end of the list, and on a copy elsewhere.
func (l List) insert(at int, message reflect.Value) List {
	if at == l.Len() {
		return List{reflect.Append(l.slice, message)}
	}
	return l.splice(at, at, message)
}

func (l List) splice(from, to int, message reflect.Value) List {
	return List{l.Value().Splice(from, to, message).Slice()}
}

// join returns a copy of the list in which the message at an index ends in one more part.
func (l List) join(at int, provider, text string) (List, error) {
	alone, err := l.NewMessage(provider, "user", text)
	if err != nil {
		return List{}, err
	}
	var part any = object{"type": "text", "text": text}
	if own := wire.Of(alone).Get(partsField(wire.Of(alone))).Items(); len(own) == 1 {
		part = own[0]
	}
	message := wire.Of(l.slice.Index(at))
	name := partsField(message)
	parts := message.Get(name)
	if words := parts.Text(); words != "" {
		parts = wire.Of([]any{object{"type": "text", "text": words}})
	}
	joined, err := message.With(name, parts.Plus(part)).As(l.slice.Type().Elem())
	if err != nil {
		return List{}, fmt.Errorf("messages[%d]: roles must alternate, so the frame has to be one more part of this message, but %w", at, err)
	}
	return l.splice(at, at+1, joined), nil
}

func withoutLastPart(message reflect.Value) (reflect.Value, error) {
	name := partsField(wire.Of(message))
	parts := wire.Of(message).Get(name)
	count := len(parts.Items())
	return wire.Of(message).With(name, parts.Splice(max(count-1, 0), count)).As(message.Type())
}

func partsField(message wire.Value) string {
	if message.Get("parts").IsList() {
		return "parts"
	}
	return "content"
}
