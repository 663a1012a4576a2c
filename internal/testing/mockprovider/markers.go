package mockprovider

const (
	mostMarkers = 4
	fiveMinutes = "5m"
	oneHour     = "1h"
)

func checkMarkers(r *request) *Refusal {
	var marked []block
	var last block // that automatic caching can land on
	for _, m := range r.whole() {
		for _, b := range m.blocks {
			if canCarryMarker(r, m, b) {
				last = b
			}
			switch {
			case b.marker == "":
				continue
			case r.traits.cache != markedBlocks && r.traits.cache != breakpoints:
				return refuse("cache_marker_unsupported", b.path, "this model does not take cache markers")
			case !canCarryMarker(r, m, b):
				return refuse("cache_marker_misplaced", b.path, "this block cannot carry a cache marker")
			}
			marked = append(marked, b)
		}
	}
	if r.traits.cache != markedBlocks {
		return nil // OpenAI takes any number, and writes the latest
	}
	if r.autoMarker != "" && r.autoMarker != last.marker {
		if last.marker != "" {
			return refuse("cache_ttl_order", "cache_control", "its ttl differs from that of the last block's own marker")
		}
		marked = append(marked, block{marker: r.autoMarker, path: "cache_control"})
	}
	for i, b := range marked {
		if i == mostMarkers {
			return refuse("too_many_cache_markers", b.path, "a maximum of 4 cache markers may be provided")
		}
		if i > 0 && b.marker == oneHour && marked[i-1].marker == fiveMinutes {
			return refuse("cache_ttl_order", b.path, "a marker with ttl 1h must not come after one with ttl 5m")
		}
	}
	return nil
}

func canCarryMarker(r *request, m message, b block) bool {
	if r.traits.cache == breakpoints {
		return m.role != assistant
	}
	return b.kind != reasoning && !m.clears
}

// lifetime reads the ttl of Anthropic's cache_control or Bedrock's cachePoint.
func lifetime(marker field, markerType string) string {
	if !marker.isSet() {
		return ""
	}
	marker.get("type").oneOf(markerType)
	if ttl := marker.get("ttl"); ttl.isSet() {
		return ttl.oneOf(fiveMinutes, oneHour)
	}
	return fiveMinutes
}

// breakpointOf reads the prompt_cache_breakpoint of one of OpenAI's parts.
func breakpointOf(part field) string {
	marker := part.get("prompt_cache_breakpoint")
	if !marker.isSet() {
		return ""
	}
	marker.get("mode").oneOf("explicit")
	return marker.get("ttl").stringOr("30m")
}

// readCacheOptions reads OpenAI's prompt_cache_options.
func readCacheOptions(r *request, body field) {
	options := body.get("prompt_cache_options")
	if options.isSet() && r.traits.cache != breakpoints {
		options.refuse("cache_marker_unsupported", "not supported on this model")
	}
	if mode := options.get("mode"); mode.isSet() {
		r.explicitCache = mode.oneOf("implicit", "explicit") == "explicit"
	}
}
