package mockprovider

import (
	"fmt"
	"maps"
	"net/http"
)

// A failed write means that the client has gone, and its test will say so.

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, toJSON(body))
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
