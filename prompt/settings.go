package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// settings is all that matters about a request, apart from its messages. It has none of its text.
type settings struct {
	source uint64
	bytes  int
	model  string
	tools  weight
	system *message // where it is a field of its own, with the legend in it
	legend []Edit   // that put the legend there

	hasServerTool bool
	showsClaude   bool // only Claude takes these fields
	prefill       bool

	previous    string // the response that this request goes on from
	keepsAll    bool   // the provider keeps the frames that it is sent
	isContinued bool   // it has earlier messages, which are not in the list
	isThread    bool   // Anthropic's, whose settings may not change
	truncates   bool   // the provider may drop messages, and leave no marker in the list

	keepsReasoning, dropsReasoning bool     // whatever the model's habit
	reasoningAt, templateAt        []string // where the switches for that go
	cacheOptionsAt                 []string
	automatic                      jsontext.Value // the top-level cache_control
	automaticAt                    []string
}

// readRequest reads the settings, unless they are as before, and the messages if the request has them.
func (c *Conversation) readRequest(call *Call) error {
	if err := json.Unmarshal(trim(call.Request), &struct{}{}, lenient); errors.As(err, new(*jsontext.SyntacticError)) && len(call.Request) > 0 {
		return notJSON("request", err)
	}
	b, err := splitBody(call.Provider, call.Request)
	if err != nil {
		return err
	} else if b.history != nil && b.history.text[0] != '[' {
		return errNoList(call.Provider)
	} else if b.history != nil {
		if err := c.Read(0, b.Messages()); err != nil {
			return err
		}
	}
	text := b.Settings()
	if source := xxhash.Sum64(fmt.Append(text, call.Provider, call.PythonSDK, call.NoLegend)); c.settings == nil || c.settings.source != source {
		fields, _ := decode(text) // it was checked above
		c.settings = c.reader.readSettings(call, fields.(object))
		c.settings.source = source
	}
	return nil
}

func (r *reader) readSettings(call *Call, fields object) *settings {
	// find returns a field, which the SDKs also take in extra_body, and its path.
	find := func(name string) (any, []string) {
		if value := field(fields, "extra_body", name); value != nil {
			return value, []string{"extra_body", name}
		}
		return fields[name], []string{name}
	}
	get := func(name string, names ...string) any {
		value, _ := find(name)
		return field(value, names...)
	}
	text := func(name string, names ...string) string {
		value, _ := get(name, names...).(string)
		return value
	}
	s := &settings{model: cmp.Or(text("model"), text("modelId")), prefill: get("continue_final_message") == true}
	for _, tools := range []any{get("tools"), get("toolConfig", "tools"), get("config", "tools")} {
		r.weigh(&s.tools, "", tools)
		members, _ := tools.([]any)
		s.hasServerTool = s.hasServerTool || call.Provider == Anthropic && slices.ContainsFunc(members, isServerTool)
	}
	s.hasServerTool = s.hasServerTool || first(get("mcp_servers")) != nil
	s.showsClaude = get("additionalModelRequestFields", "thinking") != nil || get("additionalModelRequestFields", "anthropic_beta") != nil

	s.previous, s.isThread = cmp.Or(text("previous_response_id"), text("thread", "previous_message_id")), get("thread") != nil
	s.isContinued = s.previous != "" || get("conversation") != nil
	s.keepsAll = s.isContinued || s.isThread
	isCutByHost := first(get("transforms")) != nil || get("truncate_prompt_tokens") != nil // OpenRouter's and vLLM's
	s.truncates = isCutByHost || text("truncation") == "auto" || s.isContinued && first(get("context_management")) != nil

	context := text("reasoning", "context")
	s.dropsReasoning = context == "current_turn"
	s.keepsReasoning = context == "all_turns" || get("preserve_thinking") == true || get("clear_thinking") == false || text("thinking", "keep") == "all"
	for _, name := range []string{"chat_template_kwargs", "thinking"} {
		s.keepsReasoning = s.keepsReasoning || get(name, "preserve_thinking") == true || get(name, "clear_thinking") == false
	}
	edits, _ := get("context_management", "edits").([]any)
	s.keepsReasoning = s.keepsReasoning || slices.ContainsFunc(edits, func(edit any) bool {
		return field(edit, "keep") == "all" || field(edit, "keep", "type") == "all"
	})
	_, s.reasoningAt = find("reasoning")
	if template, at := find("chat_template_kwargs"); template != nil && field(template, "preserve_thinking") == nil && field(template, "clear_thinking") == nil {
		s.templateAt = at
	}
	_, s.cacheOptionsAt = find("prompt_cache_options")
	if automatic, at := find(cacheControl); automatic != nil {
		s.automatic, s.automaticAt = encode(automatic), at
	}
	r.readSystem(s, call, fields)
	s.bytes = 1024 + len(s.model) + len(s.previous) + len(s.automatic) + s.system.bytes + 2*len(trimmedLegend)
	return s
}

// isServerTool knows the tools that Anthropic runs itself, whose turn can be left pending.
func isServerTool(tool any) bool {
	kind, _ := field(tool, "type").(string)
	return kind != "" && !slices.ContainsFunc([]string{"custom", "function", "bash", "text_editor", "computer", "memory"}, func(own string) bool {
		return strings.HasPrefix(kind, own)
	})
}
