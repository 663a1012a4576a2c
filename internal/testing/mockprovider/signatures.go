package mockprovider

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
)

// A signature is a hash of the block, then one of all that came before it, so checking it needs no memory.
// Its 32 hex digits are also base64, which Google's SDKs decode and encode again.
func sign(b block, before prefix) string {
	return seal(b) + hex.EncodeToString(before[:8])
}

func seal(b block) string {
	sum := sha256.Sum256([]byte(b.name + b.text))
	return hex.EncodeToString(sum[:8])
}

// walkSigned visits each block with the prefix that a signature there binds, and returns the last prefix.
// A compaction stands for all the messages before it.
func walkSigned(r *request, visit func(block, prefix)) prefix {
	var before, preamble prefix
	for i, m := range r.whole() {
		for _, b := range m.blocks {
			if b.kind == compaction {
				before = preamble
			}
			visit(b, before)
			before = before.then(m, b)
		}
		if i == 0 {
			preamble = before
		}
	}
	return before
}

// checkSignatures returns the paths of the reasoning that the provider drops because its prefix has changed.
func checkSignatures(r *request) (unbound map[string]bool, refusal *Refusal) {
	switch r.provider {
	case chat:
		return nil, nil
	case gemini:
		return nil, checkThoughtSignatures(r)
	}
	unbound = map[string]bool{}
	walkSigned(r, func(b block, before prefix) {
		switch {
		case b.kind != reasoning || refusal != nil:
		case r.provider == bedrock && !strings.Contains(r.model, "claude"): // no other model there signs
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
