package mockprovider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Reply scripts one answer. The zero Reply is a short text.
type Reply struct {
	Text       string     `json:"text,omitempty"`
	TextTokens int        `json:"text_tokens,omitempty"` // filler of this size, in place of Text
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	Thinking   *bool      `json:"thinking,omitempty"`    // if nil, as the model and the request have it
	ServerTool string     `json:"server_tool,omitempty"` // README.md has each provider's values
	Compaction string     `json:"compaction,omitempty"`  // a summary that replaces all earlier messages
	Status     int        `json:"status,omitempty"`      // an HTTP error, in place of an answer
}

// A ToolCall is a call in a Reply. By default it calls the request's first tool, with arguments that fit its schema.
type ToolCall struct {
	Name      string         `json:"name,omitempty"`
	Arguments map[string]any `json:"arguments,omitempty"`
}

// An answer is a reply in the form that the providers' writers take.
type answer struct {
	message
	serial  int
	paused  bool
	bill    Bill
	unbound map[string]bool
}

// unscripted calls a tool, unless the model's last message did so.
func unscripted(r *request) Reply {
	calls := len(r.tools) > 0 && !r.noTools
	for _, m := range slices.Backward(r.messages) {
		if m.role == assistant {
			calls = calls && !m.has(toolCall)
			break
		}
	}
	if calls || r.forcedTool != "" {
		return Reply{ToolCalls: []ToolCall{{Name: r.forcedTool}}}
	}
	return Reply{}
}

// answerTo builds the blocks of a reply. The serial number keeps its ids apart from every other's.
func answerTo(r *request, reply Reply, serial int, known *memo) answer {
	a := answer{message: message{role: assistant}, serial: serial, paused: reply.ServerTool == "paused"}
	var pending []string
	for _, m := range r.messages {
		for _, b := range m.blocks {
			pending = pendingAfter(pending, b)
		}
	}
	for _, id := range pending {
		a.blocks = append(a.blocks, block{kind: serverResult, id: id})
	}
	if reply.Compaction != "" && (r.provider == anthropic || r.provider == responses) {
		a.blocks = append(a.blocks, block{kind: compaction, text: reply.Compaction})
	}
	thinks := r.thinks || r.traits.reasons
	if reply.Thinking != nil {
		thinks = *reply.Thinking
	}
	if thinks {
		a.think(r, known)
	}
	a.blocks = append(a.blocks, serverToolBlocks(r.provider, reply.ServerTool, serial)...)
	if reply.ServerTool == "pending" && len(reply.ToolCalls) == 0 {
		reply.ToolCalls = []ToolCall{{}}
	}
	if reply.TextTokens > 0 {
		reply.Text = "word" + strings.Repeat(" word", reply.TextTokens-1)
	}
	if reply.Text != "" || len(reply.ToolCalls) == 0 && !a.paused {
		a.blocks = append(a.blocks, block{kind: text, text: cmp.Or(reply.Text, "Noted.")})
	}
	for i, call := range reply.ToolCalls {
		b := call.block(r)
		b.id = fmt.Sprintf("c%05dx%02d", serial, i) // Mistral's ids are nine letters and digits
		if i == 0 && r.traits.signsCalls {
			b.signature = sign(b, sealedPrefix{})
		}
		a.blocks = append(a.blocks, b)
	}
	return a
}

// serverToolBlocks returns nothing for another provider's tool.
func serverToolBlocks(provider, tool string, serial int) []block {
	call := block{kind: serverCall, id: fmt.Sprintf("srvtoolu_%06d", serial), name: "web_search", text: `{"query":"news"}`}
	switch {
	case provider == anthropic && tool == "done":
		return []block{call, {kind: serverResult, id: call.id}}
	case provider == anthropic && (tool == "pending" || tool == "paused"):
		return []block{call}
	case provider == responses && tool == "web_search":
		return []block{{kind: other, text: webSearchCall}}
	case provider == gemini && tool == "code_execution":
		return []block{
			{kind: other, text: `{"executableCode":{"language":"PYTHON","code":"print(2 + 2)"}}`},
			{kind: other, text: `{"codeExecutionResult":{"outcome":"OUTCOME_OK","output":"4"}}`},
		}
	}
	return nil
}

func (a *answer) think(r *request, known *memo) {
	thought := block{kind: reasoning, text: fmt.Sprintf("Thought %d: weigh the state, then act.", a.serial)}
	if r.provider == responses {
		thought.text = openAIReasoning
	}
	sofar := *r
	sofar.messages = append(slices.Clip(r.messages), a.message)
	thought.signature = sign(thought, known.walkSigned(&sofar, func(block, sealedPrefix) {}))
	a.blocks = append(a.blocks, thought)
}

func (c ToolCall) block(r *request) block {
	spec := toolSpec{name: cmp.Or(c.Name, "lookup")}
	if i := slices.IndexFunc(r.tools, func(t toolSpec) bool { return c.Name == "" || t.name == c.Name }); i >= 0 {
		spec = r.tools[i]
	}
	arguments := c.Arguments
	if arguments == nil {
		arguments = sampleObject(spec.schema)
	}
	return block{kind: toolCall, name: spec.name, text: toJSON(arguments)}
}

// sampleObject returns an object with the members that a JSON schema requires.
func sampleObject(schema any) object {
	rules, _ := schema.(object)
	properties, _ := rules["properties"].(object)
	required, _ := rules["required"].([]any)
	members := object{}
	for _, name := range required {
		members[fmt.Sprint(name)] = sample(properties[fmt.Sprint(name)])
	}
	return members
}

func sample(schema any) any {
	rules, _ := schema.(object)
	if choices, _ := rules["enum"].([]any); len(choices) > 0 {
		return choices[0]
	}
	if choices, _ := rules["anyOf"].([]any); len(choices) > 0 {
		return sample(choices[0])
	}
	switch strings.ToLower(fmt.Sprint(rules["type"])) {
	case "object":
		return sampleObject(schema)
	case "array":
		return []any{}
	case "integer", "number":
		return 1
	case "boolean":
		return true
	}
	return "a"
}
