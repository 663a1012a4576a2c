package mockprovider

import (
	"cmp"
	"net/http"
)

// compacted is the answer of OpenAI's /responses/compact, which is one summary whatever else the script says.
func compacted(reply Reply, serial int) answer {
	summary := block{kind: compaction, text: cmp.Or(reply.Compaction, "Nothing happened.")}
	return answer{message: message{role: assistant, blocks: []block{summary}}, serial: serial}
}

// writeCompacted gives the user's words back, frames among them, and then the summary.
func writeCompacted(w http.ResponseWriter, r *request, a answer) {
	output := []object{}
	for _, m := range r.messages {
		var content []object
		for _, b := range m.blocks {
			if m.role == user && b.kind == text {
				content = append(content, object{"type": "input_text", "text": b.text})
			}
		}
		if content != nil {
			output = append(output, object{"type": "message", "role": user, "status": "completed", "content": content})
		}
	}
	writeJSON(w, http.StatusOK, object{
		"id": responseID(a), "object": "response.compaction", "created_at": createdAt,
		"output": append(output, outputItem(a, 0)), "usage": responsesUsage(a.bill),
	})
}
