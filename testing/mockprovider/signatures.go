package mockprovider

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// A sealedPrefix is a prefix that is the same in every process. Tests store signatures, so it must never change.
type sealedPrefix [sha256.Size]byte

// A signature is a hash of the block, then one of all that came before it, so checking it needs no memory.
// Its 32 hex digits are also base64, which Google's SDKs decode and encode again.
func sign(b block, before sealedPrefix) string {
	return seal(b) + hex.EncodeToString(before[:8])
}

func seal(b block) string {
	sum := sha256.Sum256([]byte(b.name + b.text))
	return hex.EncodeToString(sum[:8])
}

// walkSigned visits each block with the prefix that a signature there binds, and returns the last prefix.
// A compaction stands for all the messages before it.
func (s *memo) walkSigned(r *request, visit func(block, sealedPrefix)) sealedPrefix {
	var before, preamble prefix
	for i, m := range r.whole() {
		for _, b := range m.blocks {
			if b.kind == compaction {
				before = preamble
			}
			sealed := s.sealed[before]
			visit(b, sealed)
			before = before.then(m, b)
			if _, found := s.sealed[before]; !found {
				v := seenOf(m, b)
				s.sealed[before] = sha256.Sum256(fmt.Appendf(sealed[:], "%s %t %d %q %q %s", v.role, v.clears, v.kind, v.id, v.name, v.text))
			}
		}
		if i == 0 {
			preamble = before
		}
	}
	return s.sealed[before]
}

// checkSignatures returns the paths of the reasoning that the provider drops because its prefix has changed.
func (s *memo) checkSignatures(r *request) (unbound map[string]bool, refusal *Refusal) {
	switch {
	case r.provider == gemini:
		return nil, checkThoughtSignatures(r)
	case r.provider != responses && !r.traits.claude: // no other model signs
		return nil, nil
	case !slices.ContainsFunc(r.messages, func(m message) bool { return m.has(reasoning) }):
		return nil, nil
	}
	unbound = map[string]bool{}
	s.walkSigned(r, func(b block, before sealedPrefix) {
		switch {
		case b.kind != reasoning || refusal != nil:
		case !strings.HasPrefix(b.signature, seal(b)):
			refusal = refuse("invalid_signature", b.path, "Invalid `signature` in `thinking` block")
		case !r.traits.binds || b.signature == sign(b, before):
		case r.dropsUnbound || r.provider == responses:
			unbound[b.path] = true
		default:
			refusal = refuse("thinking_bound", b.path, "Invalid `signature` in `thinking` block. The block is bound to a different conversation")
		}
	})
	return unbound, refusal
}

// checkThoughtSignatures holds that the first call of each step since the last user text has its signature.
func checkThoughtSignatures(r *request) *Refusal {
	if !r.traits.signsCalls {
		return nil
	}
	for _, m := range slices.Backward(r.messages) {
		if m.role == user && m.has(text) {
			break
		}
		i := slices.IndexFunc(m.blocks, func(b block) bool { return b.kind == toolCall })
		if i >= 0 && !strings.HasPrefix(m.blocks[i].signature, seal(m.blocks[i])) && !skipsValidation(m.blocks[i].signature) {
			return refuse("thought_signature", m.blocks[i].path, "function call is missing a valid thought_signature")
		}
	}
	return nil
}

// skipsValidation reports whether a signature is Google's stand-in for calls that another model made.
func skipsValidation(signature string) bool {
	const skip = "skip_thought_signature_validator"
	return signature == skip || signature == base64.StdEncoding.EncodeToString([]byte(skip))
}
