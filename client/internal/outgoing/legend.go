package outgoing

import (
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/client/internal/history"
	"github.com/kernelframe/kernelframe/client/internal/models"
	"github.com/kernelframe/kernelframe/client/internal/wire"
)

// AddLegend puts the legend in the system prompt, unless it is there.
func (r *Request) AddLegend(legend string) error {
	switch r.Provider {
	case models.Anthropic, models.Bedrock:
		system := r.asParts(r.Body.Get("system"))
		if !mentions(system, legend) {
			system = system.Plus(r.textPart(legend))
		}
		r.Body = r.Body.With("system", system)
	case models.Gemini:
		r.addGeminiLegend(legend)
	default:
		return r.addOpenAILegend(legend)
	}
	return nil
}

func (r *Request) addOpenAILegend(legend string) error {
	instructions, messages := r.Body.Get("instructions"), r.Messages()
	items := messages.Items()
	found := mentions(instructions, legend)
	for i := 0; i < len(items) && isSystem(items[i]); i++ {
		found = found || mentions(items[i].Get("content"), legend)
	}
	switch {
	case found:
	case r.Provider == models.OpenAIResponses:
		r.Body = r.Body.With("instructions", r.extended(instructions, legend))
	case len(items) > 0 && isSystem(items[0]):
		r.SetMessages(messages.Splice(0, 1, items[0].With("content", r.extended(items[0].Get("content"), legend))))
	default:
		list, _ := history.ListIn(messages)
		first, err := list.NewMessage(r.Provider, "system", legend)
		if err != nil {
			return err
		}
		r.SetMessages(messages.Splice(0, 0, first))
	}
	return nil
}

// addGeminiLegend takes the SDK's arguments, or a REST body, which has neither a model nor a config.
func (r *Request) addGeminiLegend(legend string) {
	config, name := r.Body.Get("config"), "systemInstruction"
	_, isMap := r.Body.Interface().(wire.Object)
	isREST := isMap && !config.IsSet() && (r.Model() == "" || r.Body.Get(name).IsSet())
	if isREST {
		config = r.Body
	}
	if config.Get("system_instruction").IsSet() {
		name = "system_instruction"
	}
	prompt := config.Get(name)
	switch parts := prompt.Get("parts"); {
	case config.Get("cachedContent").IsSet() || mentions(prompt, legend):
		return // Gemini refuses a system prompt beside cached content
	case parts.IsList() || !prompt.IsSet() && (isREST || !isMap):
		config = config.With(name, prompt.With("parts", parts.Plus(r.textPart(legend))))
	default:
		config = config.With(name, r.extended(prompt, legend))
	}
	if !isREST {
		config = r.Body.With("config", config)
	}
	r.Body = config
}

// extended returns a prompt, which is a string or a list of parts, with the legend at its end.
func (r *Request) extended(prompt wire.Value, legend string) any {
	if len(prompt.Items()) > 0 {
		return prompt.Plus(r.textPart(legend))
	}
	if text := prompt.Text(); text != "" {
		return text + "\n\n" + legend
	}
	return legend
}

func mentions(prompt wire.Value, legend string) bool {
	if !prompt.IsSet() {
		return false
	}
	prompt = prompt.Resolved() // JSON text would be decoded for each read
	inner := append(prompt.Items(), prompt.Get("text"), prompt.Get("parts"))
	return strings.Contains(prompt.Text(), strings.TrimSpace(legend)) ||
		slices.ContainsFunc(inner, func(part wire.Value) bool { return mentions(part, legend) })
}
