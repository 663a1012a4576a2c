package wire

import (
	"encoding/json"
	"reflect"
)

// maxDepth stops a walk that has met a cycle.
const maxDepth = 200

// Form returns the value as decoded JSON, or nil if it has no such form.
func (v Value) Form() any {
	form, _ := v.Decode()
	return form
}

// Decode returns the value as decoded JSON. The result may share memory with it.
func (v Value) Decode() (form any, err error) {
	if !v.v.IsValid() {
		return nil, nil
	}
	value := v.v.Interface()
	if isPlain(value, 0) {
		return value, nil
	}
	if t := reflect.TypeOf(value); isBedrock(t) {
		return bedrockForm(v.v)
	} else if IsLangChain(t) && t.Name() == "MessageContent" {
		return langChainForm(v)
	}
	text, err := marshal(v.v)
	if err == nil {
		err = json.Unmarshal(text, &form)
	}
	return form, err
}

func marshal(v reflect.Value) ([]byte, error) {
	if v.CanAddr() { // MarshalJSON may have a pointer receiver
		v = v.Addr()
	}
	return json.Marshal(v.Interface())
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
	case Object:
		for _, member := range value {
			if depth > maxDepth || !isPlain(member, depth+1) {
				return false
			}
		}
		return value != nil
	}
	return false
}
