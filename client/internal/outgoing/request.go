// Package outgoing makes the copy of a request that is sent, with the legend and the cache markers.
// sdk/vectors.json states the rules.
package outgoing

import (
	"cmp"
	"slices"

	"github.com/kernelframe/kernelframe/client/internal/models"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

// The header, and the beta in it, that a message with clear_at needs.
const (
	BetaHeader  = "anthropic-beta"
	ClearAtBeta = "mid-conversation-system-clear-at-2026-08-21"
)

// Request is a request to one provider. Its methods replace Body, and never write to the old one.
type Request struct {
	Provider string
	Body     wire.Value
}

// HistoryField names the request's list of messages.
func (r *Request) HistoryField() string {
	switch r.Provider {
	case models.OpenAIResponses:
		return "input"
	case models.Gemini:
		return "contents"
	}
	return "messages"
}

// Messages returns the request's list of messages.
func (r *Request) Messages() wire.Value { return r.Body.Get(r.HistoryField()) }

// SetMessages replaces that list.
func (r *Request) SetMessages(messages wire.Value) { r.Body = r.Body.With(r.HistoryField(), messages) }

// Model returns the model's name, if the request has it.
func (r *Request) Model() string {
	return cmp.Or(r.Body.Get("model").Text(), r.Body.Get("modelId").Text())
}

// HasUnseenHistory reports whether the provider keeps earlier messages itself.
func (r *Request) HasUnseenHistory() bool {
	return r.Body.Get("previous_response_id").Text() != "" || r.Body.Get("conversation").IsSet()
}

// MayBeTruncated reports whether the provider may drop messages and leave no marker.
func (r *Request) MayBeTruncated() bool { return r.Body.Get("truncation").Text() == "auto" }

// DropsReasoning reports whether a user message erases the reasoning before it.
func (r *Request) DropsReasoning(traits models.Traits) bool {
	for _, body := range []wire.Value{r.Body, r.Body.Get("extra_body")} {
		for _, settings := range []wire.Value{body.Get("chat_template_kwargs"), body.Get("thinking")} {
			if settings.Get("preserve_thinking").Form() == true || settings.Get("clear_thinking").Form() == false {
				return false
			}
		}
	}
	context := r.Body.Get("reasoning").Get("context").Text()
	return context == "current_turn" || context != "all_turns" && traits.Has(models.DropsReasoning)
}

// ContinuesLastMessage reports whether the request says that its last message is a prefill.
func (r *Request) ContinuesLastMessage() bool {
	return r.Body.Get("continue_final_message").Form() == true || r.Body.Get("extra_body").Get("continue_final_message").Form() == true
}

// AddBeta reports whether the request needs ClearAtBeta, and adds it if the request's type has a field for the header.
func (r *Request) AddBeta() bool {
	if r.Provider != models.Anthropic || !slices.ContainsFunc(r.Messages().Items(), clears) {
		return false
	}
	betas := r.Body.Get(BetaHeader)
	if betas.IsList() && !slices.ContainsFunc(betas.Items(), func(beta wire.Value) bool { return beta.Text() == ClearAtBeta }) {
		r.Body = r.Body.With(BetaHeader, betas.Plus(ClearAtBeta))
	}
	return true
}

func clears(message wire.Value) bool {
	clearAt := message.Get("clear_at")
	return clearAt.IsSet() && clearAt.Text() == "next_user_message"
}

func isSystem(message wire.Value) bool {
	role := message.Get("role").Text()
	return role == "system" || role == "developer"
}

// textPart returns a part in the provider's shape.
func (r *Request) textPart(text string) wire.Object {
	switch r.Provider {
	case models.Gemini, models.Bedrock:
		return wire.Object{"text": text}
	case models.OpenAIResponses:
		return wire.Object{"type": "input_text", "text": text}
	}
	return wire.Object{"type": "text", "text": text}
}

// asParts returns content as a list.
func (r *Request) asParts(content wire.Value) wire.Value {
	if text := content.Text(); text != "" {
		return wire.Of([]any{r.textPart(text)})
	}
	return content
}
