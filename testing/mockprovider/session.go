package mockprovider

import (
	"cmp"
	"encoding/json"
	"net/http"
	"sync"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Entry is the log's record of one request.
type Entry struct {
	Provider string          `json:"provider"`
	Model    string          `json:"model"`
	Betas    string          `json:"betas"`
	Body     json.RawMessage `json:"body"`
	Status   int             `json:"status"`
	Refusal  *Refusal        `json:"refusal"`
	Warnings []string        `json:"warnings"`

	DroppedReasoning int  `json:"dropped_reasoning"` // blocks that the model would otherwise have kept
	Truncated        int  `json:"truncated"`         // messages that did not fit
	Bill             Bill `json:"bill"`

	Frames      []string `json:"frames"` // that the model could see, oldest first
	Kernel      string   `json:"kernel"` // that they compose to, as a keyframe's block
	Digest      string   `json:"digest"`
	KernelError string   `json:"kernel_error"`
}

// A Session is all that the mock keeps under one path prefix: its script, cache, stored responses and log.
type Session struct {
	// URL is the base URL to give a provider's SDK.
	URL string

	mu       sync.Mutex
	script   []Reply
	window   int
	log      []Entry
	cache    cache
	store    store
	settings Settings
	memo     memo
	composer composer
}

// Log returns the requests so far, oldest first.
func (s *Session) Log() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Entry{}, s.log...)
}

// Last returns the newest entry of the log, which must have one.
func (s *Session) Last() Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log[len(s.log)-1]
}

// measure fills in the blocks' tokens.
func (s *Session) measure(blocks []block) {
	for i, b := range blocks {
		blocks[i].tokens = s.memo.count(b.name) + s.memo.count(b.text)
	}
}

// serve answers one request, of which r holds what the URL and the headers say.
func (s *Session) serve(w http.ResponseWriter, r *request, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := Entry{Provider: r.provider, Betas: r.betas, Body: body, Status: http.StatusOK, Warnings: []string{}, Frames: []string{}}
	a, refusal := s.answer(r, body, &entry)
	entry.Model, entry.Refusal = r.asked, refusal
	switch {
	case refusal != nil:
		entry.Status = refusal.status()
		writeError(w, r.provider, entry.Status, *refusal)
	case entry.Status != http.StatusOK:
		writeError(w, r.provider, entry.Status, Refusal{"scripted", "a scripted error"})
	case r.compacts:
		writeCompacted(w, r, a)
	default:
		s.store.keep(r, a)
		dialects[r.provider].write(w, r, a)
	}
	if n := len(s.log); n > 0 && s.settings.LeanLog {
		s.log[n-1].Body, s.log[n-1].Frames, s.log[n-1].Kernel = nil, nil, ""
	}
	s.log = append(s.log, entry)
}

func (s *Session) answer(r *request, body []byte, entry *Entry) (answer, *Refusal) {
	var refusal *Refusal
	root := field{refusal: &refusal}
	if err := fastjson.Unmarshal(body, &root.value, jsontext.AllowInvalidUTF8(true)); err != nil {
		entry.Body = json.RawMessage(toJSON(string(body)))
		return answer{}, refuse("malformed", "body", "not JSON")
	}
	if r.asked == "" {
		r.asked = root.get("model").filledString()
	}
	r.model, r.uncached = cmp.Or(s.settings.Aliases[r.asked], r.asked), s.settings.NoCache
	r.traits = traitsOf(r.provider, r.model, s.settings.Host)
	if r.traits.unknown {
		return answer{}, refuse("model_not_found", "model", "no model has this name")
	}
	dialects[r.provider].read(r, root, &s.store)
	unbound, unsigned := s.memo.checkSignatures(r)
	if refusal = cmp.Or(refusal, check(r), unsigned); refusal != nil {
		return answer{}, refusal
	}

	p := render(r, unbound)
	for _, m := range p.messages {
		s.measure(m.blocks)
	}
	if window := cmp.Or(s.window, r.traits.window); window > 0 && p.size() > window {
		if !r.truncates && r.traits.window == 0 {
			return answer{}, refuse("context_length_exceeded", "messages", "prompt is too long")
		}
		p.truncate(window)
	}
	entry.DroppedReasoning, entry.Truncated, entry.Frames = p.droppedReasoning, p.truncated, framesIn(p)
	entry.Warnings = warningsOf(r)
	s.composer.compose(entry)

	reply := unscripted(r)
	if len(s.script) > 0 {
		reply, s.script = s.script[0], s.script[1:]
	}
	if reply.Status != 0 {
		entry.Status = reply.Status
		return answer{}, nil
	}
	a := answerTo(r, reply, len(s.log)+1, &s.memo)
	if r.compacts {
		a = compacted(reply, a.serial)
	}
	s.measure(a.blocks)
	entry.Bill = s.cache.bill(r, p, s.store.now, s.settings.SharedSystem)
	entry.Bill.Output = sizeOf(a.blocks)
	a.bill, a.unbound = entry.Bill, unbound
	return a, nil
}
