package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const (
	maxDepth = 200 // stops a walk that has met a cycle

	// Base64 that is longer than longBase64 is an image or a file, of which the server needs only the start.
	longBase64, keptOfBase64 = 4 << 10, 64
)

// JSON returns the value as its SDK would send it, with images and files cut short.
func (v Value) JSON() (string, error) {
	text, err := v.marshal()
	if len(text) > longBase64 {
		text = cutBase64(text)
	}
	return strings.ToValidUTF8(string(text), "\uFFFD"), err
}

// Settings returns a request as JSON, without its list of messages and without any credentials.
func (v Value) Settings(history string) (string, error) {
	form, err := v.decode()
	if err != nil {
		return "", fmt.Errorf("the request has no JSON form: %w", err)
	}
	fields, _ := form.(Object)
	settings := Object{}
	for name, field := range fields {
		if name != "" && resolve(v.v).Kind() == reflect.Struct {
			name = lowerFirst(name) // for a field with no tag
		}
		settings[name] = field
	}
	if settings["config"] == nil && v.Get("config").Interface() != nil {
		settings["config"] = nil // a struct has a place for it, although its JSON leaves it out
	}
	delete(settings, history)
	dropCredentials(settings)
	return Of(settings).JSON()
}

var credentials = []string{"headers", "extraheaders", "extraquery", "httpoptions", "apikey", "authorization", "authorizationtoken"}

// dropCredentials looks at every depth, since an MCP server among the tools has its own.
func dropCredentials(form any) {
	switch form := form.(type) {
	case Object:
		maps.DeleteFunc(form, func(name string, _ any) bool { return slices.Contains(credentials, fold(name)) })
		for _, field := range form {
			dropCredentials(field)
		}
	case []any:
		for _, item := range form {
			dropCredentials(item)
		}
	}
}

func (v Value) marshal() ([]byte, error) {
	if !v.v.IsValid() || v.v.Interface() == nil {
		return []byte("null"), nil
	}
	form, err := v.v.Interface(), error(nil)
	switch t := reflect.TypeOf(form); {
	case isBedrock(t):
		form, err = bedrockForm(v.v)
	case isLangChain(t) && t.Name() == "MessageContent":
		form, err = langChainForm(v)
	case v.v.CanAddr(): // MarshalJSON may have a pointer receiver
		form = v.v.Addr().Interface()
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(form)
}

// decode returns the value as decoded JSON.
func (v Value) decode() (form any, err error) {
	text, err := v.marshal()
	if err == nil {
		err = json.Unmarshal(text, &form)
	}
	return form, err
}

var dataURL = regexp.MustCompile(`^data:[\w/.+=;-]*;base64,`)

// cutBase64 takes text between two quotes for a whole string only if neither of them is escaped.
func cutBase64(text []byte) []byte {
	pieces := bytes.Split(text, []byte(`"`))
	for i := 1; i < len(pieces)-1; i++ {
		piece := pieces[i]
		if len(piece) > longBase64 && !bytes.HasSuffix(pieces[i-1], []byte(`\`)) && isBase64(piece[len(dataURL.Find(piece)):]) {
			pieces[i] = piece[:keptOfBase64]
		}
	}
	return bytes.Join(pieces, []byte(`"`))
}

func isBase64(text []byte) bool {
	return len(bytes.TrimLeft(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=-_")) == 0
}
