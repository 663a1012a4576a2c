package history

import (
	"slices"
	"strings"
)

// object is a message or a part, in its JSON form. A nil one has no fields.
type object = map[string]any

// reading is all that matters about one message.
type reading struct {
	marks       []mark   // the newest first
	calls       []string // ids of the tool calls that it makes
	results     []string // ids of the tool calls that it answers
	startsTurn  bool     // it is from the user or the system, so no earlier tool call is still open
	isString    bool
	isOnlyFrame bool // it has a frame and its panes, and no other content
}

// readMessage takes a message in its JSON form.
func readMessage(message any) *reading {
	r := &reading{}
	if text, ok := message.(string); ok {
		r.isString, r.startsTurn = true, true
		r.readText(text)
		r.isOnlyFrame = r.isOneBareFrame()
		return r
	}
	fields, _ := message.(object)
	parts, isList := fields["content"].([]any)
	text, isText := fields["content"].(string)
	allowsFrames := mayHoldFrames(fields)
	r.readTools(fields, parts)
	r.startsTurn = hasCallerRole(fields) && len(r.results) == 0
	if isCompaction(fields) {
		r.marks = []mark{{miss: NoKeyframe}}
		return r
	}
	for _, part := range slices.Backward(parts) {
		r.readPart(part, allowsFrames)
	}
	switch {
	case allowsFrames && isText:
		r.readText(text)
	case !allowsFrames || !isList:
		r.search(message)
	}
	r.isOnlyFrame = len(parts) <= 1 && r.isOneBareFrame()
	return r
}

// isOneBareFrame reports whether the only mark is a frame with none of the caller's words around it.
func (r *reading) isOneBareFrame() bool {
	if len(r.marks) != 1 {
		return false
	}
	lead, _, _ := strings.Cut(r.marks[0].frame, "\n")
	return (lead == KeyframeLead || lead == DeltaLead) && sameText(afterFrame(r.marks[0].frame), "")
}

func (r *reading) readPart(part any, allowsFrames bool) {
	fields, _ := part.(object)
	text, isText := part.(string)
	if kind := fields["type"]; kind == "text" || kind == "input_text" {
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

func hasCallerRole(message object) bool {
	role := message["role"]
	return role == "user" || role == "system" || role == "developer"
}

// mayHoldFrames is false for an Anthropic system message with clear_at: the model soon stops seeing it.
func mayHoldFrames(message object) bool {
	kind, clearAt := message["type"], message["clear_at"]
	return hasCallerRole(message) && (kind == nil || kind == "message") && (clearAt == nil || clearAt == "never")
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

func (r *reading) readTools(message object, parts []any) {
	calls, _ := message["tool_calls"].([]any)
	for _, call := range calls {
		fields, _ := call.(object)
		r.calls = appendID(r.calls, fields["id"])
	}
	r.results = appendID(r.results, message["tool_call_id"])
	if kind, _ := message["type"].(string); strings.HasSuffix(kind, "_call") {
		r.calls = appendID(r.calls, message["call_id"])
	} else if strings.HasSuffix(kind, "_output") {
		r.results = appendID(r.results, message["call_id"], message["id"])
	}
	for _, part := range parts {
		fields, _ := part.(object)
		switch kind, _ := fields["type"].(string); {
		case strings.HasSuffix(kind, "tool_use"):
			r.calls = appendID(r.calls, fields["id"])
		case kind == "tool-call" && fields["providerExecuted"] != true:
			r.calls = appendID(r.calls, fields["toolCallId"])
		case kind == "tool-result":
			r.results = appendID(r.results, fields["toolCallId"])
		default:
			r.results = appendID(r.results, fields["tool_use_id"])
		}
	}
}

// appendID adds the first candidate that is a string.
func appendID(ids []string, candidates ...any) []string {
	for _, candidate := range candidates {
		if id, ok := candidate.(string); ok {
			return append(ids, id)
		}
	}
	return ids
}
