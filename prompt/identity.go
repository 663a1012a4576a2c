package prompt

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Identity is what a proxy needs in order to know a message again. Stores hold these hashes, so they may not change.
type Identity struct {
	// Hash ignores cache markers, the order of keys, and whether text is a string or a part. A system message's is 1
	// whatever it says, since frames do not depend on it.
	Hash      uint64
	Signature uint64 // the hash of its first signed thinking, or 0
	IsReply   bool
}

// Identify takes a message's JSON.
func Identify(message []byte) Identity {
	from := roleIn(message)
	if from == system {
		return Identity{Hash: 1}
	}
	id := Identity{IsReply: from == assistant}
	if id.Hash, id.Signature = hashValues(message); !id.IsReply {
		id.Signature = 0
	}
	return id
}

func roleIn(text []byte) role {
	fields, m := object{}, &message{}
	for _, member := range (&node{text: text}).members() {
		if member.name == "role" || member.name == "type" {
			value, _ := jsontext.AppendUnquote(nil, member.text)
			fields[member.name] = string(value)
		}
	}
	m.readTools(fields, nil)
	return m.roleOf(fields)
}

// hashValues adds up the hashes of the strings and numbers in some JSON, and finds the first that signs thinking.
func hashValues(text []byte) (sum, signature uint64) {
	decoder, isRedacted := jsontext.NewDecoder(bytes.NewBuffer(text), lenient), bytes.Contains(text, []byte(`"redacted_thinking"`))
	for name := ""; ; {
		inside, count := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			return sum, signature
		} else if token.Kind() != '"' && token.Kind() != '0' {
			continue
		}
		if value := token.String(); inside == '{' && count%2 == 0 {
			if name = value; name == cacheControl || name == cachePoint || name == breakpoint || name == "type" {
				_ = decoder.SkipValue() // a fault ends the next round
			}
		} else if value != "" {
			sum += hashOf(value)
			if signature == 0 && (name == "signature" || name == "redactedContent" || name == "data" && isRedacted) {
				signature = hashOf(value)
			}
		}
	}
}

// IsPrefill reports whether the provider would continue a request's last message, which is the assistant's, as its own text.
func (p Provider) IsPrefill(last []byte) bool {
	m, err := (&reader{}).readJSON(last)
	return err == nil && (m.isPrefill || (p == Anthropic || p == Bedrock) && !m.isSigned && len(m.serverCalls)+len(m.calls) == 0)
}
