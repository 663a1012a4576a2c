package prompt

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// routes go by the end of a path, since hosts differ in the rest. Each one's group is the model, if the path names it.
var routes = map[Provider]*regexp.Regexp{
	Anthropic:       regexp.MustCompile(`/(?:messages|messages/count_tokens|anthropic/models/(?:count-tokens|(.+)):(?:r|streamR)awPredict)$`),
	OpenAIChat:      regexp.MustCompile(`/chat/completions()$`),
	OpenAIResponses: regexp.MustCompile(`/responses(?:/input_tokens)?()$`),
	Gemini:          regexp.MustCompile(`/(?:models/(.+)|[^/]+):(?:generateContent|streamGenerateContent|countTokens)$`),
	Bedrock:         regexp.MustCompile(`/model/(.+)/converse(?:-stream)?$`),
}

var countingPath = regexp.MustCompile(`(?:_tokens|:countTokens|/count-tokens:rawPredict)$`)

// Route returns the API whose request a URL's path takes, or none. counts says that it only counts the request's tokens.
func Route(path string) (_ Provider, model string, counts bool) {
	for provider, route := range routes {
		if match := route.FindStringSubmatch(path); match != nil {
			return provider, match[1], countingPath.MatchString(path)
		}
	}
	return "", "", false
}

// ErrorResponse is an HTTP error as the provider would give it, so that its SDKs show the message. With no provider the
// shape is OpenAI's.
func (p Provider) ErrorResponse(status int, message string) (headers map[string]string, _ []byte) {
	names := map[int][3]string{
		400: {"invalid_request_error", "INVALID_ARGUMENT", "ValidationException"},
		401: {"authentication_error", "UNAUTHENTICATED", "AccessDeniedException"},
		404: {"not_found_error", "NOT_FOUND", "ResourceNotFoundException"},
		413: {"request_too_large", "INVALID_ARGUMENT", "ValidationException"},
		429: {"rate_limit_error", "RESOURCE_EXHAUSTED", "ThrottlingException"},
	}[status]
	problem := object{"type": cmp.Or(names[0], "api_error"), "message": message}
	headers, body := map[string]string{"Content-Type": "application/json"}, object{"error": problem}
	switch p {
	case Anthropic:
		body["type"] = "error"
	case Gemini:
		body["error"] = object{"code": status, "status": cmp.Or(names[1], "UNAVAILABLE"), "message": message}
	case Bedrock:
		body = object{"message": message}
		headers["X-Amzn-Errortype"] = cmp.Or(names[2], "ServiceUnavailableException")
	default:
		problem["code"], problem["param"] = nil, nil
	}
	return headers, encode(body)
}

// Reply reads a provider's response as it passes, streamed or not, and keeps only what is needed of it.
type Reply struct {
	ContentType string
	Signature   uint64 // as in its message's Identity, once that has passed

	pending       []byte
	fields, usage map[string]jsontext.Value
}

// Add takes the next bytes, and returns how much memory the reply holds for an event that is not yet complete.
func (r *Reply) Add(chunk []byte) (held int) {
	rest, searched := append(r.pending, chunk...), len(r.pending)
	whole := rest
	for isLines := strings.Contains(r.ContentType, "event-stream"); isLines; searched = 0 {
		end := bytes.IndexByte(rest[searched:], '\n')
		if end < 0 {
			break
		} else if data, found := bytes.CutPrefix(rest[:searched+end], []byte("data:")); found {
			r.readEvent(data)
		}
		rest = rest[searched+end+1:]
	}
	// Bedrock's event is its length, that of its headers and a checksum; then the headers, the JSON and another checksum.
	for strings.Contains(r.ContentType, "amazon.eventstream") && len(rest) >= 16 {
		length, headers := int64(binary.BigEndian.Uint32(rest)), int64(binary.BigEndian.Uint32(rest[4:]))
		if length > int64(len(rest)) || length < headers+16 {
			break
		}
		r.readEvent(rest[12+headers : length-4])
		rest = rest[length:]
	}
	if r.pending = whole; len(rest) < len(whole) {
		r.pending = append(whole[:0], rest...)
	}
	return cap(r.pending)
}

func (r *Reply) readEvent(text []byte) {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	if r.Signature == 0 && (has(`"signature"`) || has(`"redacted`)) {
		_, r.Signature = hashValues(text)
	}
	if r.fields == nil {
		r.fields, r.usage = map[string]jsontext.Value{}, map[string]jsontext.Value{}
	} else if !has(`"usage`) {
		return
	}
	for _, event := range (&node{text: bytes.TrimSpace(text)}).members() {
		if event.name == "" || event.name == "message" || event.name == "response" { // Gemini may stream one list
			for _, inner := range event.members() {
				r.readField(inner)
			}
		}
		r.readField(event)
	}
}

func (r *Reply) readField(field *node) {
	switch field.name {
	case "id", "model", "modelVersion", "system_fingerprint":
		r.fields[field.name] = bytes.Clone(field.text[:min(len(field.text), 512)])
	case "usage", "usageMetadata": // a later event may have only some of the counts
		for _, count := range field.members() {
			if text := string(count.text); text != "null" && (text != "0" || r.usage[count.name] == nil) && len(r.usage) < 64 && len(text) < 1024 {
				r.usage[count.name] = jsontext.Value(text)
			}
		}
	}
}

// End returns what Observe needs of the response.
func (r *Reply) End() []byte {
	r.readEvent(r.pending)
	r.fields["usage"], _ = json.Marshal(r.usage, lenient)
	response, _ := json.Marshal(r.fields, lenient) // a provider's bad JSON only goes unpriced
	return response
}
