package prompt

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// response is what is read of a provider's answer. Counts are in tokens.
type response struct {
	id, model, host       string
	isOllama, isClaude    bool
	prompt, read, written float64
	hourly                float64 // a part of written
	hasHourly             bool
}

// readResponse takes a response of any provider, or its usage alone, in either spelling of its keys.
func readResponse(text []byte) (r response) {
	var value any
	if json.Unmarshal(text, &value, lenient) != nil {
		return r
	}
	// find looks for a path whose names are in lower case, with no underscores.
	find := func(value any, path ...string) any {
		for _, name := range path {
			fields, _ := value.(object)
			value = nil
			for key, member := range fields {
				if member != nil && strings.EqualFold(strings.ReplaceAll(key, "_", ""), name) {
					value = member
				}
			}
		}
		return value
	}
	name := func(key string) string {
		text, _ := find(value, key).(string)
		return text
	}
	r.id, r.model, r.isOllama = name("id"), name("model")+name("modelversion"), name("systemfingerprint") == "fp_ollama"
	usage := cmp.Or(find(value, "usagemetadata"), find(value, "usage"), value)
	count := func(path ...string) float64 {
		number, _ := find(usage, path...).(float64)
		return min(max(number, 0), 1e9)
	}
	switch {
	case find(usage, "prompttokens") != nil:
		const details = "prompttokensdetails"
		r.prompt, r.read = count("prompttokens"), max(count(details, "cachedtokens"), count("promptcachehittokens"))
		r.written = max(count(details, "cachewritetokens"), count(details, "cachecreationtokens"), count("cachecreationinputtokens"))
		r.hasHourly, r.hourly = find(usage, details, "cachecreationtokendetails") != nil, count(details, "cachecreationtokendetails", "ephemeral1hinputtokens")
		if r.isClaude = find(usage, "cachecreationinputtokens") != nil; r.isClaude {
			r.host = liteLLM
		} else if find(usage, "cost") != nil {
			r.host = openRouter
		}
	case find(usage, "prompttokencount") != nil:
		r.prompt, r.read = count("prompttokencount"), count("cachedcontenttokencount")
	case find(usage, "inputtokensdetails") != nil:
		r.prompt, r.read, r.written = count("inputtokens"), count("inputtokensdetails", "cachedtokens"), count("inputtokensdetails", "cachewritetokens")
	default: // Anthropic and Bedrock leave the cached tokens out of the input's
		r.read, r.written = count("cachereadinputtokens"), count("cachecreationinputtokens")+count("cachewriteinputtokens")
		r.prompt = count("inputtokens") + r.read + r.written
		r.hasHourly, r.hourly = find(usage, "cachecreation") != nil, count("cachecreation", "ephemeral1hinputtokens")
		r.isClaude = find(usage, "cachewriteinputtokens") != nil // Bedrock has it only for a model that takes markers
	}
	r.read = min(r.read, r.prompt)
	r.written = min(r.written, r.prompt-r.read)
	r.hourly = min(r.hourly, r.written)
	return r
}

// Observe takes the provider's response to the last turn, or only its usage, as JSON. The next turn's plan learns from
// it. It returns what the turn cost, and what it would have with the state as JSON.
func (c *Conversation) Observe(response []byte) Savings { return c.Memory.Observe(response) }

// Observe is a Conversation's Observe, for the turn after which the memory was taken.
func (m *Memory) Observe(response []byte) Savings {
	r := readResponse(response)
	savings := m.Quote.price(r)
	m.learn(r)
	return savings
}

func (m *Memory) learn(r response) {
	q := m.Quote
	if r.model != "" {
		m.Seen.Model = strings.ToValidUTF8(r.model[:min(len(r.model), 256)], "")
	}
	m.Seen.Host = cmp.Or(r.host, m.Seen.Host)
	if r.id != "" {
		m.Answered = m.Sent
		m.Answered.ID = hashOf(r.id)
	}
	// A prompt of under half the frames alone was cut short.
	isCut := r.prompt > 0 && !q.IsUnseen && 2*r.prompt < float64(q.Old+q.Kept+q.Passing)
	m.Seen.Claude, m.Seen.Truncates = m.Seen.Claude || r.isClaude, m.Seen.Truncates || r.isOllama || isCut
	if r.prompt == 0 || q.IsUnseen {
		return
	}
	m.Wrote = m.Wrote || r.written > 0
	if !q.IsExact || q.System >= q.Least && r.read+r.written > 0 {
		follow(&m.SystemUnread, quickRate, r.read == 0)
	}
	// The sizes are estimates, so a history that is short beside the system prompt shows nothing.
	history := q.Reusable - q.System
	if !m.WasReusable || q.Reusable < q.Least*9/8 || r.read > 0 && history < q.System/4 {
		return
	}
	wasRead := q.shareRead(r) > 0.3
	switch {
	case !q.IsExact && wasRead && !q.IsWarm:
		m.Lasts, m.Recent, m.Overall = m.Gap*5/4, pace{}, pace{}
	case !q.IsExact && !wasRead && q.IsWarm && m.Gap > 4*time.Minute:
		m.Lasts = m.Gap * 3 / 4
	}
	if q.IsWarm {
		follow(&m.Unread, quickRate, !wasRead)
	} else if wasRead {
		m.Unread = 0
	}
}
