package mockprovider

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

// A field is a place in a JSON body. Reading it as the wrong type gives a zero value and notes a refusal,
// so that the providers' readers need no error handling. The first refusal stands.
type field struct {
	value   any
	within  string // its path, but for the name
	name    string
	refusal **Refusal
}

func (f field) path() string {
	if f.within == "" || f.name == "" {
		return f.within + f.name
	}
	return f.within + "." + f.name
}

func (f field) refuse(rule, problem string) {
	if *f.refusal == nil {
		*f.refusal = refuse(rule, f.path(), problem)
	}
}

func (f field) need(ok bool, problem string) {
	if !ok {
		f.refuse("malformed", problem)
	}
}

func (f field) needBeta(r *request, beta string) {
	if f.isSet() && !strings.Contains(r.betas, beta) {
		f.refuse("beta_missing", "extra inputs are not permitted without the beta "+beta)
	}
}

func (f field) isSet() bool { return f.value != nil }

func (f field) isString() bool {
	_, ok := f.value.(string)
	return ok
}

func (f field) child(name string, value any) field {
	child := field{value, f.path(), name, f.refusal}
	switch value.(type) {
	case object, []any: // their own children would each join the path again
		child.within, child.name = child.path(), ""
	}
	return child
}

// get returns the first of the named members that is set.
func (f field) get(names ...string) field {
	members, ok := f.value.(object)
	f.need(ok || !f.isSet(), "must be an object")
	for _, name := range names {
		if members[name] != nil {
			return f.child(name, members[name])
		}
	}
	return f.child(names[0], nil)
}

// peek is get for a value that need not be an object.
func (f field) peek(name string) field {
	members, _ := f.value.(object)
	return f.child(name, members[name])
}

func (f field) keys() []string {
	members, ok := f.value.(object)
	f.need(ok, "must be an object")
	return slices.DeleteFunc(slices.Sorted(maps.Keys(members)), func(key string) bool { return members[key] == nil })
}

func (f field) only(allowed ...string) {
	members, ok := f.value.(object)
	f.need(ok, "must be an object")
	var extra []string
	for key, value := range members {
		if value != nil && !slices.Contains(allowed, key) {
			extra = append(extra, key)
		}
	}
	if extra != nil {
		f.get(slices.Min(extra)).need(false, "extra inputs are not permitted")
	}
}

func (f field) without(name string) field {
	if members, ok := f.value.(object); ok {
		members = maps.Clone(members)
		delete(members, name)
		f.value = members
	}
	return f
}

// list returns no items if f is not set.
func (f field) list() []field {
	values, ok := f.value.([]any)
	f.need(ok || !f.isSet(), "must be a list")
	items := make([]field, len(values))
	for i, value := range values {
		items[i] = f.child(strconv.Itoa(i), value)
	}
	return items
}

func (f field) filledList() []field {
	items := f.list()
	f.need(len(items) > 0, "must not be empty")
	return items
}

func (f field) string() string {
	s, ok := f.value.(string)
	f.need(ok, "must be a string")
	return s
}

func (f field) filledString() string {
	f.need(strings.TrimSpace(f.string()) != "", "must not be blank")
	return f.string()
}

func (f field) stringOr(unset string) string {
	if !f.isSet() {
		return unset
	}
	return f.string()
}

func (f field) oneOf(allowed ...string) string {
	if !slices.Contains(allowed, f.string()) {
		f.need(false, "must be one of "+strings.Join(allowed, ", "))
	}
	return f.string()
}

func (f field) json() string { return toJSON(f.value) }

// allText returns a string, or the text of a list of parts.
func (f field) allText() string {
	if f.isString() {
		return f.string()
	}
	var all strings.Builder
	for _, part := range f.list() {
		if words := part.get("text"); words.isSet() {
			all.WriteString(words.string())
		} else {
			all.WriteString(part.without("cache_control").without("prompt_cache_breakpoint").json())
		}
	}
	return all.String()
}

// toJSON sorts keys, so equal values give equal text. Every value here was read from JSON or is plain data.
func toJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n")
}

// sortedJSON respells a call's arguments, which frameworks parse and write again.
func sortedJSON(arguments string) string {
	var value any
	if json.Unmarshal([]byte(arguments), &value) != nil {
		return arguments
	}
	return toJSON(value)
}
