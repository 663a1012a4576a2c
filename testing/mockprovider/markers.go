package mockprovider

import (
	"cmp"
	"time"
)

const (
	mostMarkers = 4
	fiveMinutes = "5m"
	oneHour     = "1h"
	halfHour    = "30m"
	halfDay     = "12h"
)

var lifetimes = map[string]time.Duration{fiveMinutes: 5 * time.Minute, oneHour: time.Hour, halfHour: 30 * time.Minute, halfDay: 12 * time.Hour}

func checkMarkers(r *request) *Refusal {
	var marked []block
	var last block // that automatic caching can land on
	for _, m := range r.whole() {
		for _, b := range m.blocks {
			if canCarryMarker(r, m, b) {
				last = b
			}
			for _, marker := range b.inner {
				marked = append(marked, block{marker: marker, path: b.path})
			}
			switch {
			case b.marker == "":
				continue
			case r.traits.cache != markedBlocks && r.traits.cache != breakpoints:
				return refuse("cache_marker_unsupported", b.path, "this model does not take cache markers")
			case b.marker == oneHour && r.traits.noHour:
				return refuse("cache_ttl_unsupported", b.path, "this model's cache cannot last an hour")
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
	if r.traits.nova && (b.kind == other && m.role == system || m.has(toolCall) || m.has(toolResult)) {
		return false // not among the tools, nor in a message that uses one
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

// cacheControl reads a cache_control on one of OpenAI's APIs. Where it means nothing, the hosts of many
// models ignore it, and a model's maker is taken to refuse it.
func cacheControl(r *request, holder field) string {
	marker := holder.get("cache_control")
	switch {
	case !marker.isSet():
	case r.traits.cache != markedBlocks:
		if r.traits.host == "" {
			marker.refuse("cache_marker_unsupported", "extra inputs are not permitted")
		}
	case lifetime(marker, "ephemeral") == oneHour && !r.traits.noHour:
		return oneHour
	default:
		return fiveMinutes
	}
	return ""
}

// openAIMarker reads either kind of marker on one of OpenAI's parts.
func openAIMarker(r *request, part field) string {
	control, marker := cacheControl(r, part), part.get("prompt_cache_breakpoint")
	if !marker.isSet() {
		return control
	}
	if r.traits.cache != breakpoints {
		marker.refuse("cache_marker_unsupported", "not supported on this model")
	}
	marker.get("mode").oneOf("explicit")
	return cmp.Or(openAILifetime(r, marker.get("ttl")), r.breakpointTTL)
}

func openAILifetime(r *request, ttl field) string {
	if !ttl.isSet() {
		return ""
	}
	if ttl.oneOf(halfHour, halfDay) == halfDay && r.provider == chat {
		ttl.refuse("cache_ttl_unsupported", "12h is only for the Responses API")
	}
	return ttl.string()
}

// readCacheOptions reads what a request to one of OpenAI's APIs says of the cache at its top level.
func readCacheOptions(r *request, body field) {
	options := body.get("prompt_cache_options")
	if options.isSet() && r.traits.cache != breakpoints {
		options.refuse("cache_marker_unsupported", "not supported on this model")
	}
	if mode := options.get("mode"); mode.isSet() {
		r.explicitCache = mode.oneOf("implicit", "explicit") == "explicit"
	}
	r.breakpointTTL = cmp.Or(openAILifetime(r, options.get("ttl")), halfHour)
	r.autoMarker = cacheControl(r, body)
	if retention := body.get("prompt_cache_retention"); retention.isSet() && retention.oneOf("in_memory", "24h") == "in_memory" {
		if r.traits.alwaysDay {
			retention.refuse("cache_ttl_unsupported", "this model takes only 24h")
		}
		r.traits.lasts = unstated
	}
}
