package mockprovider

import "slices"

// The providers, by the names that the clients use.
const (
	anthropic = "anthropic"
	chat      = "openai-chat"
	responses = "openai-responses"
	gemini    = "gemini"
	bedrock   = "bedrock"
)

const (
	system    = "system" // OpenAI's developer too
	user      = "user"
	assistant = "assistant"
	tool      = "tool"
)

type kind int

const (
	text kind = iota
	reasoning
	toolCall
	toolResult
	serverCall
	serverResult
	compaction
	other // an image, a document, a tool's definition
)

// A block is the least part of a prompt: what a cache marker can end.
type block struct {
	kind      kind
	text      string // what the model reads; of a call, its arguments as JSON
	id, name  string // of a call, or of the call that a result answers
	signature string
	marker    string   // the lifetime that its cache marker asks for, or "" if it has none
	inner     []string // the same, of markers on the parts inside it
	tokens    int      // once it is in a prompt
	path      string   // where it is in the body
}

type message struct {
	role   string
	blocks []block
	clears bool // at the next user message
	stored bool // by the provider, from an earlier request
	path   string
}

func (m message) has(k kind) bool {
	return slices.ContainsFunc(m.blocks, func(b block) bool { return b.kind == k })
}

type toolSpec struct {
	name   string
	schema any
}

// A request is any provider's request, in the one form that the rules and the bill work on.
type request struct {
	provider     string
	asked, model string // the name in the request, and the model that it stands for
	traits       traits
	stream       bool
	betas        string     // Anthropic's, joined by commas
	preamble     []block    // the tools' definitions, then the system prompt
	tools        []toolSpec // those that the caller runs
	messages     []message

	noTools       bool
	forcedTool    string
	thinks        bool   // it asks for thinking
	dropsUnbound  bool   // Anthropic's drop_block
	autoMarker    string // the lifetime of Anthropic's top-level cache_control
	explicitCache bool   // OpenAI's prompt_cache_options.mode
	context       string // OpenAI's reasoning.context, or what a chat template was told of the same
	truncates     bool   // OpenAI's truncation: "auto"
	streamsUsage  bool   // OpenAI's stream_options.include_usage
	stores        bool   // OpenAI's store
	conversation  string // OpenAI's
	uncached      bool   // the session has no cache
	breakpointTTL string // OpenAI's prompt_cache_options.ttl
	threadFixed   string // what Anthropic's thread does not let change; empty with no thread
	continues     *thread
	compacts      bool // it came to OpenAI's /responses/compact
}

// addTool adds a tool's definition. The name is empty if the provider runs the tool.
func (r *request) addTool(definition field, name string, schema field) {
	r.preamble = append(r.preamble, block{kind: other, text: definition.without("cache_control").json(), path: definition.path()})
	if name != "" {
		r.tools = append(r.tools, toolSpec{name, schema.value})
	}
}

// whole returns the messages with the preamble as the first of them.
func (r *request) whole() []message {
	return append([]message{{role: system, blocks: r.preamble}}, r.messages...)
}
