package mockprovider

import "slices"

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
	history := append(slices.Clip(r.messages), said)
	s.histories[responseID(a)] = history
	if r.conversation != "" {
		s.histories[r.conversation] = history
	}
}
