package history

import (
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/client/internal/models"
)

// object is a message or a part, in its JSON form. A nil one has no fields.
type object = map[string]any

// role is who a message is from, whatever its provider calls them.
type role int

const (
	unknownRole role = iota
	user
	assistant
	system
	tool
)

// reading is all that matters about one message.
type reading struct {
	toolUse
	marks         []mark // the newest first
	role          role
	shape         string // the provider whose shape it has, if only one has it
	isString      bool
	isOnlyFrame   bool   // it has a frame and its panes, and no other content
	endsInFrame   bool   // the last of its several parts is only a frame
	isPrefill     bool   // it says itself that the model is to continue it
	clears        bool   // the next user message clears it
	clearingFrame string // the frame that is all of its content, if it clears
	reasons       bool   // it has reasoning
	isSigned      bool   // it has signed thinking
	mayBind       bool   // it is a reasoning item of OpenAI's, which the newer models bind as Claude does its thinking
}

// readMessage takes a message in its JSON form.
func readMessage(message any) *reading {
	r := &reading{}
	if text, ok := message.(string); ok {
		r.isString, r.role = true, user
		r.readText(text)
		r.isOnlyFrame = len(r.marks) == 1 && isBare(r.marks[0].frame)
		return r
	}
	fields, _ := message.(object)
	content := fields["content"]
	if parts, ok := fields["parts"].([]any); ok && content == nil {
		content = parts
	}
	parts, isList := content.([]any)
	text, isText := content.(string)
	r.readTools(fields, parts)
	r.role, r.shape = r.roleOf(fields), shapeOf(fields, parts)
	r.hasResult = r.hasResult && r.role != assistant // a server tool's result is part of the reply
	r.isPrefill = fields["prefix"] == true || fields["partial"] == true
	r.readReasoning(fields, parts)
	if r.clears = fields["clear_at"] == "next_user_message"; r.clears {
		if shown := readMessage(object{"role": "user", "content": content}); shown.isOnlyFrame {
			r.clearingFrame = shown.marks[0].frame
		}
	}
	if isCompaction(fields) {
		r.marks = []mark{{miss: NoKeyframe}}
		return r
	}
	allowsFrames := r.mayHoldFrames(fields)
	for i, part := range slices.Backward(parts) {
		r.readPart(part, allowsFrames)
		if i > 0 && i == len(parts)-1 && len(r.marks) == 1 {
			r.endsInFrame = isBare(r.marks[0].frame)
		}
	}
	switch {
	case allowsFrames && isText:
		r.readText(text)
	case !allowsFrames || !isList:
		r.search(message)
	}
	r.isOnlyFrame = len(parts) <= 1 && len(r.marks) == 1 && isBare(r.marks[0].frame)
	return r
}

func (r *reading) roleOf(message object) role {
	switch message["role"] {
	case "user", "human":
		return user
	case "assistant", "model", "ai":
		return assistant
	case "system", "developer":
		return system
	case "tool":
		return tool
	case nil, "":
		switch {
		case message["parts"] != nil && message["content"] == nil:
			return user
		case r.hasResult:
			return tool
		case message["type"] != nil:
			return assistant
		}
	}
	return unknownRole
}

func shapeOf(message object, parts []any) string {
	if message["content"] == nil && parts != nil {
		return models.Gemini
	}
	for i, part := range parts {
		fields, _ := part.(object)
		switch kind, _ := fields["type"].(string); {
		case i == 0 && fields != nil && fields["type"] == nil:
			return models.Bedrock
		case kind == "thinking" || kind == "redacted_thinking" || kind == "tool_result" || strings.HasSuffix(kind, "tool_use"):
			return models.Anthropic
		}
	}
	if message["clear_at"] != nil {
		return models.Anthropic
	}
	return ""
}

func (r *reading) readReasoning(message object, parts []any) {
	content, _ := message["content"].(string)
	r.mayBind = message["type"] == "reasoning"
	r.reasons = hasText(message["reasoning_content"]) || hasText(message["reasoning"]) || r.mayBind ||
		r.role == assistant && strings.Contains(content, "<think>")
	for _, part := range parts {
		fields, _ := part.(object)
		bedrock, _ := fields["reasoningContent"].(object)
		bedrockText, _ := bedrock["reasoningText"].(object)
		kind := fields["type"]
		r.reasons = r.reasons || kind == "reasoning" || kind == "thinking" || bedrock != nil || fields["thought"] == true
		r.isSigned = r.isSigned || kind == "thinking" && hasText(fields["signature"]) || kind == "redacted_thinking" ||
			hasText(bedrockText["signature"]) || bedrock["redactedContent"] != nil
	}
}

func hasText(value any) bool {
	text, _ := value.(string)
	return text != ""
}

func (r *reading) hasFrame() bool {
	return slices.ContainsFunc(r.marks, func(m mark) bool { return m.frame != "" })
}

// isBare reports whether text is a frame with none of the caller's words around it.
func isBare(text string) bool {
	lead, _, _ := strings.Cut(text, "\n")
	return (lead == KeyframeLead || lead == DeltaLead) && sameText(afterFrame(text), "")
}

func (r *reading) readPart(part any, allowsFrames bool) {
	fields, _ := part.(object)
	text, isText := part.(string)
	if kind := fields["type"]; kind == "text" || kind == "input_text" || kind == nil && fields != nil && fields["thought"] != true {
		text, isText = fields["text"].(string)
	}
	switch {
	case isCompaction(fields):
		r.marks = append(r.marks, mark{miss: NoKeyframe})
	case allowsFrames && isText:
		r.readText(text)
	default:
		r.search(part)
	}
}

// readText takes text that stands where a frame may.
func (r *reading) readText(text string) {
	if !startsWithLead(text) {
		r.search(text)
	} else if looksLikeFrame(afterFrame(text)) {
		r.marks = append(r.marks, mark{miss: ForeignFrame})
	} else {
		r.marks = append(r.marks, mark{frame: text})
	}
}

// search looks for look-alikes where no frame belongs.
func (r *reading) search(value any) {
	if hasLookalike(value) {
		r.marks = append(r.marks, mark{miss: ForeignFrame})
	}
}

func hasLookalike(value any) bool {
	switch value := value.(type) {
	case string:
		return looksLikeFrame(value)
	case []any:
		return slices.ContainsFunc(value, hasLookalike)
	case object:
		for _, member := range value {
			if hasLookalike(member) {
				return true
			}
		}
	}
	return false
}

// mayHoldFrames is false for an Anthropic system message with clear_at: the model soon stops seeing it.
func (r *reading) mayHoldFrames(message object) bool {
	kind, clearAt := message["type"], message["clear_at"]
	return (r.role == user || r.role == system) && (kind == nil || kind == "message") && (clearAt == nil || clearAt == "never")
}

// isCompaction knows the markers of Anthropic and OpenAI, and the Vercel AI SDK's forms of them.
// A marker with no content is a failed compaction, which drops nothing.
func isCompaction(fields object) bool {
	if fields["type"] == "compaction" {
		return fields["content"] != nil || fields["encrypted_content"] != nil
	}
	providers, _ := fields["providerOptions"].(object)
	anthropic, _ := providers["anthropic"].(object)
	return anthropic["type"] == "compaction" || fields["kind"] == "openai.compaction"
}
