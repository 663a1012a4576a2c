package mockprovider

import (
	"slices"
	"strings"
)

// A store is what OpenAI's Responses API keeps between requests.
type store struct {
	histories map[string][]message // by the id of a response or a conversation
	items     map[string]block     // of output, by id
}

func newStore() store { return store{map[string][]message{}, map[string]block{}} }

func (s *store) keep(r *request, a answer) {
	if !r.stores {
		return
	}
	said := message{role: assistant}
	for i, b := range a.blocks {
		b.path = itemID(a, i)
		s.items[b.path] = b
		said.blocks = append(said.blocks, b)
	}
	history := append(slices.Clone(r.messages), said)
	// A path names one block, so those of this request must not be taken for the next request's.
	for i, m := range history {
		history[i].blocks = slices.Clone(m.blocks)
		for j, b := range m.blocks {
			if strings.HasPrefix(b.path, "input") {
				history[i].blocks[j].path = responseID(a) + "." + b.path
			}
		}
	}
	s.histories[responseID(a)] = history
	if r.conversation != "" {
		s.histories[r.conversation] = history
	}
}
