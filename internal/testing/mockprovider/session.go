package mockprovider

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/kernelframe/kernelframe/internal/tokens"
)

// An Entry is the log's record of one request.
type Entry struct {
	Provider string          `json:"provider"`
	Model    string          `json:"model"`
	Betas    string          `json:"betas"`
	Body     json.RawMessage `json:"body"`
	Status   int             `json:"status"`
	Refusal  *Refusal        `json:"refusal"`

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

	mu      sync.Mutex
	script  []Reply
	window  int
	log     []Entry
	cache   cache
	store   store
	counter tokens.Counter
}

// Script queues replies. Each request that is not refused takes one.
func (s *Session) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

// SetContextTokens sets the size of the context window.
func (s *Session) SetContextTokens(window int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.window = window
}

// Log returns the requests so far, oldest first.
func (s *Session) Log() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Entry{}, s.log...)
}

func (s *Session) count(text string) int {
	count, _ := s.counter.Count(context.Background(), []byte(text))
	return count
}

// serve answers one request, of which r holds what the URL and the headers say.
func (s *Session) serve(w http.ResponseWriter, r *request, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := Entry{Provider: r.provider, Betas: r.betas, Body: body, Status: http.StatusOK, Frames: []string{}}
	if !json.Valid(body) {
		entry.Body = json.RawMessage(toJSON(string(body)))
	}
	a, refusal := s.answer(r, body, &entry)
	entry.Model, entry.Refusal = r.model, refusal
	switch d := dialects[r.provider]; {
	case refusal != nil:
		entry.Status = http.StatusBadRequest
		d.fail(w, entry.Status, *refusal)
	case entry.Status != http.StatusOK:
		d.fail(w, entry.Status, Refusal{"scripted", "a scripted error"})
	case r.compacts:
		writeCompacted(w, r, a)
	default:
		if r.provider == responses {
			s.store.keep(r, a)
		}
		d.write(w, r, a)
	}
	s.log = append(s.log, entry)
}

func (s *Session) answer(r *request, body []byte, entry *Entry) (answer, *Refusal) {
	var refusal *Refusal
	root := field{refusal: &refusal}
	if err := json.Unmarshal(body, &root.value); err != nil {
		return answer{}, refuse("malformed", "body", "not JSON")
	}
	if r.model == "" {
		r.model = root.get("model").filledString()
	}
	r.traits = traitsOf(r.provider, r.model)
	dialects[r.provider].read(r, root, &s.store)
	unbound, unsigned := checkSignatures(r)
	if refusal = cmp.Or(refusal, check(r), unsigned); refusal != nil {
		return answer{}, refusal
	}

	p := render(r, unbound)
	if window := cmp.Or(s.window, r.traits.window); window > 0 && p.size(s.count) > window {
		if !r.truncates && r.traits.window == 0 {
			return answer{}, refuse("context_length_exceeded", "messages", "prompt is too long")
		}
		p.truncate(window, s.count)
	}
	entry.DroppedReasoning, entry.Truncated, entry.Frames = p.droppedReasoning, p.truncated, framesIn(p)
	entry.compose()

	reply := unscripted(r)
	if len(s.script) > 0 {
		reply, s.script = s.script[0], s.script[1:]
	}
	if reply.Status != 0 {
		entry.Status = reply.Status
		return answer{}, nil
	}
	a := answerTo(r, reply, len(s.log)+1)
	if r.compacts {
		a = compacted(reply, a.serial)
	}
	entry.Bill = s.cache.bill(r, p, s.count)
	entry.Bill.Output = sizeOf(a.blocks, s.count)
	a.bill, a.unbound = entry.Bill, unbound
	return a, nil
}
