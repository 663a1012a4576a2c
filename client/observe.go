package client

import (
	"encoding/json"

	"github.com/kernelframe/kernelframe/client/internal/wire"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Observe takes the provider's response to this turn, or only its usage, as the SDK gives it or as JSON.
// The next turn is planned from it, and Client.Savings counts it. It sends nothing, and only its first call counts.
func (t *Turn[R]) Observe(response any) {
	text, ok := observedJSON(response)
	if !ok || t.observed.Swap(true) {
		return
	}
	observed := &pb.Observation{Memory: t.memory.GetMemory(), ResponseJson: text}
	t.conversation.memory.CompareAndSwap(t.memory, observed) // unless a later turn has been prepared
	t.conversation.link.client.account.enqueue(observed)
}

// observedJSON leaves the reply's content out. It reports false for a value that is no JSON object.
func observedJSON(response any) (string, bool) {
	switch text := response.(type) {
	case []byte:
		response = json.RawMessage(text)
	case string:
		response = json.RawMessage(text)
	}
	whole, picked := wire.Of(response), map[string]json.RawMessage{}
	for _, name := range []string{"id", "model", "modelVersion", "system_fingerprint", "usage", "usageMetadata"} {
		if field := whole.Get(name); field.IsSet() {
			picked[name] = receivedJSON(field)
		}
	}
	text, err := json.Marshal(picked)
	if picked["usage"] == nil && picked["usageMetadata"] == nil {
		text = receivedJSON(wire.Of(response))
	}
	return string(text), err == nil && len(text) > 0 && text[0] == '{' && len(text) <= maxObservedBytes
}

// maxObservedBytes is far more than any usage takes.
const maxObservedBytes = 4 << 10

// receivedJSON prefers the text that an SDK was sent, which has the fields that gateways add.
func receivedJSON(value wire.Value) json.RawMessage {
	if received, ok := value.Resolved().(interface{ RawJSON() string }); ok && received.RawJSON() != "" {
		value = wire.Of(json.RawMessage(received.RawJSON()))
	}
	text, _ := value.JSON() // empty, if there is no such form
	return json.RawMessage(text)
}
