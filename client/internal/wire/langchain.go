package wire

import "reflect"

func isLangChain(t reflect.Type) bool { return t.PkgPath() == "github.com/tmc/langchaingo/llms" }

var langChainRoles = map[string]string{"user": "human", "developer": "system"}

// langChainForm stands in for a message's own JSON, which has another shape for a lone text,
// nests a part that has a cache marker, and gives thinking no type.
func langChainForm(message Value) (any, error) {
	parts := []any{}
	for _, part := range message.Get("parts").Items() {
		if cached := part.Get("contentPart"); cached.IsSet() {
			part = cached
		}
		form, err := part.decode()
		if err != nil {
			return nil, err
		}
		if fields, ok := form.(Object); ok && fields["type"] == nil && fields["thinking"] != nil {
			fields["type"] = "thinking"
		} else if ok && fields["type"] == nil && fields["data"] != nil {
			fields["type"] = "redacted_thinking"
		}
		parts = append(parts, form)
	}
	return Object{"role": message.Get("role").Text(), "parts": parts}, nil
}
