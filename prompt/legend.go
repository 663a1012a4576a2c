package prompt

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kernelframe/kernelframe"
)

// The legend's bytes and its place are bound into stored histories, so neither may change.
const legend = kernelframe.Legend

const legendTokens, supersedingTokens = 332, 10

var trimmedLegend = strings.TrimSpace(legend)

// readSystem reads a system prompt that is a field of its own, and works out how it gets the legend.
func (r *reader) readSystem(s *settings, call *Call, fields object) {
	path, mayAdd := []string{"system"}, !call.NoLegend
	switch call.Provider {
	case OpenAIChat:
		mayAdd = false // it goes among the messages
	case OpenAIResponses:
		path = []string{"instructions"}
	case Anthropic:
		mayAdd = mayAdd && !s.isContinued // a thread has it from its first request, and refuses another
	case Gemini:
		path = geminiSystem(call, fields)
		config := field(fields, path[:len(path)-1]...)
		mayAdd = mayAdd && field(config, "cachedContent") == nil && field(config, "cached_content") == nil // it refuses both together
	}
	prompt := field(fields, path...)
	if parts, ok := field(prompt, "parts").([]any); ok {
		prompt, path = parts, append(path, "parts")
	}
	onePart, isOnePart := prompt.(object)
	if isOnePart {
		prompt = []any{onePart}
	}
	if s.system = r.readMessage(object{"role": "system", "content": prompt}); s.system.hasLegend || !mayAdd {
		return
	}
	add := func(op Operation, value any, steps ...string) {
		s.legend = append(s.legend, Edit{op, slices.Concat(path, steps), encode(value), ForLegend})
	}
	text, _ := prompt.(string)
	parts, _ := prompt.([]any)
	isBlocks, block := call.Provider == Anthropic || call.Provider == Bedrock, textPart(call.Provider, legend)
	switch {
	case isOnePart:
		add(Extend, "\n\n"+legend, "text")
	case len(parts) > 0 || path[len(path)-1] == "parts":
		add(Insert, block, strconv.Itoa(len(parts)))
	case text != "" && isBlocks:
		add(Wrap, textPart(call.Provider, ""))
		add(Insert, block, "1")
		parts = []any{text}
	case text != "":
		add(Extend, "\n\n"+legend)
	case isBlocks:
		add(Set, []any{block})
	case call.Provider == Gemini:
		add(Set, object{"parts": []any{block}})
	default:
		add(Set, legend)
	}
	s.system.isText, s.system.field = false, "content"
	s.system.parts = append(s.system.parts[:len(parts)], part{canCarry: true})
	s.system.hasLegend, s.system.tokens = true, s.system.tokens+legendTokens
}

// geminiSystem takes the SDK's arguments, or a REST body, which has neither a model nor a config.
func geminiSystem(call *Call, fields object) []string {
	const camel, snake = "systemInstruction", "system_instruction"
	for _, path := range [][]string{{"config", camel}, {"config", snake}, {camel}, {snake}} {
		if field(fields, path...) != nil {
			return path
		}
	}
	switch _, hasConfig := fields["config"]; {
	case !hasConfig && (fields["model"] == nil || fields["generationConfig"] != nil || fields["tools"] != nil):
		return []string{camel}
	case call.PythonSDK:
		return []string{"config", snake}
	}
	return []string{"config", camel}
}

// addLegend puts the legend in the copy that is sent, unless it is there.
func (w *work) addLegend(sent *list) {
	leading := 0
	for ; w.provider != Anthropic && leading < len(sent.messages) && sent.messages[leading].role == system; leading++ {
		if sent.messages[leading].hasLegend {
			return
		}
	}
	if w.provider != OpenAIChat || w.call.NoLegend {
		sent.edits = append(sent.edits, w.settings.legend...)
		return
	}
	switch {
	case leading == 0 || sent.messages[0].hasFrame() || sent.messages[0].field == "":
		sent.insert(0, newMessage(w.provider, "system", legend), ForLegend)
	case sent.messages[0].isText && sent.messages[0].parts[0].canCarry:
		sent.edit(Extend, "\n\n"+legend, ForLegend, "0", "content")
	case sent.messages[0].isText:
		sent.edit(Set, legend, ForLegend, "0", "content")
		sent.own(0).parts[0].canCarry = true
	default:
		sent.insertPart(0, len(sent.messages[0].parts), textPart(w.provider, legend), part{canCarry: true}, ForLegend)
	}
}
