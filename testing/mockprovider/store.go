package mockprovider

import (
	"slices"
	"strconv"
	"time"
)

// A store is what the providers keep between requests, caches aside.
type store struct {
	now       time.Duration        // since the session began
	histories map[string][]message // OpenAI's, by the id of a response or a conversation
	items     map[string]block     // of OpenAI's output, by id
	threads   map[string]*thread   // Anthropic's, by the id of a reply
}

func (s *store) keep(r *request, a answer) {
	if r.threadFixed != "" {
		s.keepThread(r, a)
	}
	if !r.stores {
		return
	}
	for i, b := range a.blocks {
		b.path = itemID(a, i)
		s.items[b.path] = b
	}
	history := kept(r, a, responseID(a))
	s.histories[responseID(a)] = history
	if r.conversation != "" {
		s.histories[r.conversation] = history
	}
}

// kept returns a request's messages and its answer, with new paths for their blocks, under an id. A path names one
// block, so those of this request must not be taken for the next request's.
func kept(r *request, a answer, id string) []message {
	messages := append(slices.Clone(r.messages), a.message)
	for i, m := range messages {
		if m.stored {
			continue
		}
		messages[i].stored, messages[i].blocks = true, slices.Clone(m.blocks)
		for j := range m.blocks {
			messages[i].blocks[j].path = id + "." + strconv.Itoa(i) + "." + strconv.Itoa(j)
		}
	}
	return messages
}
