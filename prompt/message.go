package prompt

import (
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// object is a message or a part, in its JSON form. A nil one has no fields.
type object = map[string]any

// role is who a message is from, whatever its provider calls them.
type role uint8

const (
	unknownRole role = iota
	user
	assistant
	system
	tool
)

// message is all that matters about one message. Of its text it has only the kernel blocks.
type message struct {
	toolUse
	weight           // of all but its frames
	source    uint64 // the hash of its JSON
	bytes     int    // that it keeps alive
	role      role
	shape     Provider // if only one provider has this shape
	field     string   // that has its parts; empty if it has none
	parts     []part
	marks     []mark // the newest first
	isString  bool   // the whole message is a plain string
	isText    bool   // its content is a string, which stands as its one part
	hasText   bool   // other than frames
	isPrefill bool   // it says itself that the model is to continue it
	clears    bool   // the next user message clears it
	hasLegend bool
	isMarked  bool   // as a whole, which LiteLLM allows
	reasons   bool   // it has reasoning
	isSigned  bool   // it has Claude's signed thinking
	isItem    bool   // it is a reasoning item of OpenAI's, which the newer models bind as Claude does its thinking
	signedIn  string // the field that has its signed thinking, where no part has it
}

// part is one block of a message's content.
type part struct {
	canCarry bool // a cache marker
	isMarked bool
	isPoint  bool // it is itself Bedrock's marker
	isSigned bool
}

// mark is something in a message that bears on the scan: a frame where one may stand, or else a miss.
type mark struct {
	miss       Miss
	block      string // with one final newline; empty once it is too old to be needed
	text       uint64 // the hash of the frame with its panes
	panes      uint64 // the hash of those alone
	part       int
	tokens     int
	isKeyframe bool
	isBare     bool // none of the caller's words follow it
	supersedes bool // it ends in supersedingPane
}

const whiteSpace = " \t\r\n"

var supersedingEnd = "\n" + strings.TrimSuffix(supersedingPane, "\n")

var keyframeLead, deltaLead = strings.TrimSpace(notation.KeyframeLead), strings.TrimSpace(notation.DeltaLead)

// readMessage takes a message in its JSON form.
func (r *reader) readMessage(value any) *message {
	m := &message{bytes: 320}
	fields, _ := value.(object)
	if _, m.isString = value.(string); m.isString {
		fields = object{"role": "user", "content": value}
	}
	m.field = "content"
	if fields["content"] == nil && fields["parts"] != nil {
		m.field = "parts"
	}
	parts, isList := fields[m.field].([]any)
	m.readTools(fields, parts)
	m.role, m.shape = m.roleOf(fields), shapeIn(fields, parts)
	m.hasResult = (m.hasResult || m.role == tool) && m.role != assistant // a server tool's result is part of the reply
	m.isPrefill = fields["prefix"] == true || fields["partial"] == true
	m.clears = fields["clear_at"] == "next_user_message"
	m.isMarked = fields[cacheControl] != nil
	m.readReasoning(fields)
	if text, ok := fields[m.field].(string); ok {
		m.isText, parts = true, []any{text}
	} else if !isList {
		m.field = ""
	}
	kind := fields["type"]
	allowsFrames := (m.role == user || m.role == system) && (kind == nil || kind == "message")
	m.parts = make([]part, len(parts))
	for i, p := range slices.Backward(parts) {
		r.readPart(m, i, p, allowsFrames)
	}
	hasLookalike := false
	for name, member := range fields {
		hasLookalike = name != m.field && r.weigh(&m.weight, name, member) || hasLookalike
	}
	if hasLookalike && (!allowsFrames || m.field == "") { // of a user's message, a model reads only the content
		m.marks = slices.Insert(m.marks, 0, mark{miss: ForeignFrame})
	}
	if fields == nil && r.weigh(&m.weight, "", value) {
		m.marks = []mark{{miss: ForeignFrame}}
	}
	if isCompaction(fields) {
		m.marks = []mark{{miss: NoKeyframe}}
	}
	m.bytes += 4*cap(m.parts) + 96*cap(m.marks) + m.idBytes
	return m
}

func (r *reader) readPart(m *message, i int, value any, allowsFrames bool) {
	fields, _ := value.(object)
	text, isText := value.(string)
	kind, _ := fields["type"].(string)
	if kind == "text" || kind == "input_text" || kind == "" && fields != nil && fields["thought"] != true {
		text, isText = fields["text"].(string)
	}
	bedrock, _ := fields["reasoningContent"].(object)
	reasons := kind == "reasoning" || kind == "reasoning_content" || strings.HasSuffix(kind, "thinking") || bedrock != nil || fields["thought"] == true
	p := part{isPoint: fields[cachePoint] != nil, isSigned: reasons && hasSignature(fields)}
	p.isMarked = fields[cacheControl] != nil || fields[breakpoint] != nil
	p.canCarry = (fields != nil || m.isText) && !reasons && !p.isPoint && (!isText || strings.TrimSpace(text) != "") && fields["document"] == nil && fields["video"] == nil
	m.parts[i], m.reasons, m.isSigned = p, m.reasons || reasons, m.isSigned || p.isSigned
	m.reasons = m.reasons || m.role == assistant && strings.Contains(text, "<think>")
	m.hasLegend = m.hasLegend || m.role == system && strings.Contains(text, trimmedLegend)
	isFrame := allowsFrames && (strings.HasPrefix(text, deltaLead) || strings.HasPrefix(text, keyframeLead))
	m.hasText = m.hasText || text != "" && !isFrame
	switch {
	case isCompaction(fields):
		m.marks = append(m.marks, mark{miss: NoKeyframe})
	case isFrame:
		m.marks = append(m.marks, r.readFrame(text, i))
		m.bytes += len(m.marks[len(m.marks)-1].block)
		m.countMarkers(fields)
	case r.weigh(&m.weight, "", value):
		m.marks = append(m.marks, mark{miss: ForeignFrame})
	}
}

func (r *reader) readFrame(text string, part int) mark {
	after := afterFrame(text)
	if looksLikeFrame(after) {
		return mark{miss: ForeignFrame}
	}
	lead, _, _ := strings.Cut(text, "\n")
	whole := strings.TrimRight(text, whiteSpace)
	found := mark{block: strings.Clone(blockOf(text)), text: hashOf(whole), panes: hashOf(panesOf(whole)), part: part, tokens: r.estimate(text)}
	found.isKeyframe = strings.HasPrefix(text, keyframeLead)
	found.isBare = (lead == keyframeLead || lead == deltaLead) && strings.TrimLeft(after, whiteSpace) == ""
	found.supersedes = found.isKeyframe && found.isBare && strings.HasSuffix(whole, supersedingEnd)
	return found
}

// panesOf returns a frame's panes, apart from ours.
func panesOf(text string) string {
	_, panes, _ := strings.Cut(strings.TrimSuffix(strings.TrimRight(text, whiteSpace), supersedingEnd), "\n\n")
	return panes
}

// blockOf returns the kernel block that text starts with, with one final newline.
// Spaces at the end of its last line stay if it is a quoted one.
func blockOf(text string) string {
	block, _, _ := strings.Cut(text, "\n\n")
	end := len(strings.TrimRight(block, whiteSpace))
	if text[strings.LastIndexByte(text[:end], '\n')+1] == '>' {
		rest, _, _ := strings.Cut(text[end:], "\n")
		end += len(rest)
	}
	if strings.HasPrefix(text[end:], "\n") {
		return text[:end+1]
	}
	return text[:end] + "\n"
}

// isOnlyFrame reports whether the message has a frame and its panes, and no other content.
func (m *message) isOnlyFrame() bool {
	return len(m.marks) == 1 && m.marks[0].isBare && (len(m.parts) == 1 || len(m.parts) == 2 && m.parts[1].isPoint)
}

func (m *message) hasFrame() bool {
	return slices.ContainsFunc(m.marks, func(k mark) bool { return k.miss == "" })
}

func (m *message) roleOf(fields object) role {
	switch fields["role"] {
	case "user", "human":
		return user
	case "assistant", "model", "ai":
		return assistant
	case "system", "developer":
		return system
	case "tool", "function":
		return tool
	case nil, "":
		switch {
		case m.field == "parts":
			return user
		case m.hasResult:
			return tool
		case fields["type"] != nil:
			return assistant
		}
	}
	return unknownRole
}

// shapeOf returns the provider whose shape the newest messages have.
func shapeOf(messages []*message) Provider {
	const lookBack = 8
	for _, m := range slices.Backward(messages[max(0, len(messages)-lookBack):]) {
		if m.shape != "" {
			return m.shape
		}
	}
	return OpenAIChat
}

func shapeIn(fields object, parts []any) Provider {
	if fields["content"] == nil && parts != nil && field(first(parts), "type") == nil {
		return Gemini
	}
	for i, p := range parts {
		inner, _ := p.(object)
		switch kind, _ := inner["type"].(string); {
		case i == 0 && inner != nil && inner["type"] == nil:
			return Bedrock
		case strings.HasSuffix(kind, "thinking") || kind == "tool_result" || strings.HasSuffix(kind, "tool_use"):
			return Anthropic
		}
	}
	if fields["clear_at"] != nil {
		return Anthropic
	}
	return ""
}

// readReasoning reads what stands beside a message's content. Only LiteLLM's thinking_blocks are held to their prefix.
func (m *message) readReasoning(fields object) {
	for _, name := range []string{"reasoning_content", "reasoning", "reasoning_details", "thinking", "thinking_blocks"} {
		text, _ := fields[name].(string)
		m.reasons = m.reasons || text != "" || first(fields[name]) != nil
	}
	if hasSignature(fields["thinking_blocks"]) {
		m.isSigned, m.signedIn = true, "thinking_blocks"
	}
	id, _ := fields["id"].(string)
	m.isItem = fields["type"] == "reasoning" || fields["type"] == "item_reference" && strings.HasPrefix(id, "rs_")
	m.reasons = m.reasons || m.isItem
}

// hasSignature finds Claude's signature in a block of reasoning, wherever a provider or a framework keeps it.
func hasSignature(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasSignature)
	case object:
		for name, member := range value {
			if name == "signature" && member != nil && member != "" || member == "redacted_thinking" ||
				(name == "redactedContent" || name == "redactedData") && member != nil || hasSignature(member) {
				return true
			}
		}
	}
	return false
}

// isCompaction knows the markers of Anthropic and OpenAI, and the Vercel AI SDK's forms of them.
// A marker with no content is a failed compaction, which drops nothing.
func isCompaction(fields object) bool {
	if fields["type"] == "compaction" {
		return fields["content"] != nil || fields["encrypted_content"] != nil
	}
	return field(fields, "providerOptions", "anthropic", "type") == "compaction" || fields["kind"] == "openai.compaction"
}

func field(value any, names ...string) any {
	for _, name := range names {
		fields, _ := value.(object)
		value = fields[name]
	}
	return value
}

func first(value any) any {
	if members, _ := value.([]any); len(members) > 0 {
		return members[0]
	}
	return nil
}
