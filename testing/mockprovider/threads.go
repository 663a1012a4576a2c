package mockprovider

import (
	"slices"
	"strings"
	"time"
)

const (
	threadsBeta = "message-threads-2026-08-12"
	threadLasts = 5 * time.Minute
)

// A thread is what Anthropic keeps under one reply's id, so that the next request need send only what is new.
type thread struct {
	preamble  []block
	tools     []toolSpec
	messages  []message
	fixed     string
	expires   time.Duration
	continued bool
}

// readThread puts what a thread holds at the start of a request that continues it.
func readThread(r *request, body field, stored *store) {
	asked := body.get("thread")
	if !asked.isSet() {
		return
	}
	asked.needBeta(r, threadsBeta)
	fixed := []any{r.model, slices.Sorted(strings.SplitSeq(strings.ReplaceAll(r.betas, " ", ""), ","))}
	for _, name := range []string{"tool_choice", "thinking", "context_management", "output_config", "cache_control"} {
		fixed = append(fixed, body.get(name).value)
	}
	r.threadFixed = toJSON(fixed)
	if asked.get("type").oneOf("create", "continue") != "continue" {
		return
	}
	members, _ := body.value.(object)
	for _, name := range []string{"system", "tools"} {
		if _, sent := members[name]; sent {
			body.get(name).refuse("thread_create_only", "not permitted when a thread is continued")
		}
	}
	id := asked.get("previous_message_id")
	switch r.continues = stored.threads[id.string()]; {
	case r.continues == nil || stored.now >= r.continues.expires:
		id.refuse("thread_not_found", "no thread can be continued from this message")
	case r.continues.continued:
		id.refuse("thread_already_continued", "this message has been continued already")
	case r.continues.fixed != r.threadFixed:
		asked.refuse("thread_fingerprint_mismatch", "a field that is fixed for the thread has changed")
	default:
		r.preamble, r.tools, r.messages = slices.Clone(r.continues.preamble), slices.Clone(r.continues.tools), slices.Clone(r.continues.messages)
	}
}

// keepThread leaves out the markers on messages, since only those on the tools and system prompt count again.
func (s *store) keepThread(r *request, a answer) {
	if r.continues != nil {
		*r.continues = thread{continued: true, expires: r.continues.expires}
	}
	messages := kept(r, a, messageID(a))
	for _, m := range messages {
		for i := range m.blocks {
			m.blocks[i].marker, m.blocks[i].inner = "", nil
		}
	}
	s.threads[messageID(a)] = &thread{preamble: r.preamble, tools: r.tools, messages: messages, fixed: r.threadFixed, expires: s.now + threadLasts}
}
