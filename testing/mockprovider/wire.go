package mockprovider

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// A failed write means that the client has gone, and its test will say so.

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, toJSON(body))
}

// writeError answers in the provider's own shape.
func writeError(w http.ResponseWriter, provider string, status int, why Refusal) {
	type names = map[int]string
	name := func(usual string, known names) string { return cmp.Or(known[status], usual) }
	problem := object{"message": why.Message}
	body := object{"error": problem}
	switch provider {
	case anthropic:
		body["type"], problem["type"] = "error", name("api_error", names{400: "invalid_request_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"})
		if strings.HasPrefix(why.Rule, "thread_") {
			problem["details"] = object{"error_code": why.Rule}
		}
	case bedrock:
		w.Header().Set("X-Amzn-Errortype", name("InternalServerException", names{400: "ValidationException", 429: "ThrottlingException", 503: "ServiceUnavailableException"}))
		body = problem
	case gemini:
		problem["code"], problem["status"] = status, name("INTERNAL", names{400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"})
	default:
		problem["type"], problem["code"], problem["param"] = name("server_error", names{400: "invalid_request_error", 429: "rate_limit_error"}), why.Rule, nil
	}
	writeJSON(w, status, body)
}

// writeData writes one server-sent event with no name.
func writeData(w http.ResponseWriter, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
}

// writeEvent writes one server-sent event, whose name is also its data's type.
func writeEvent(w http.ResponseWriter, name string, data object) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, toJSON(with(data, object{"type": name})))
}

// with returns a copy of base with the changes.
func with(base, changes object) object {
	changed := maps.Clone(base)
	maps.Copy(changed, changes)
	return changed
}
