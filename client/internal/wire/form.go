package wire

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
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
