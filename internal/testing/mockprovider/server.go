// Package mockprovider is a strict stand-in for the model providers' HTTP APIs. It refuses what they refuse,
// bills by their cache rules, and logs what the model could see. README.md has the rules.
package mockprovider

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kernelframe/kernelframe/internal/tokens"
)

// A dialect is how one provider spells requests, answers and errors.
type dialect struct {
	read  func(*request, field, *store)
	write func(http.ResponseWriter, *request, answer)
	fail  func(http.ResponseWriter, int, Refusal)
}

var dialects = map[string]dialect{
	anthropic: {readAnthropic, writeAnthropic, failAnthropic},
	chat:      {readChat, writeChat, failOpenAI},
	responses: {readResponses, writeResponses, failOpenAI},
	gemini:    {readGemini, writeGemini, failGemini},
	bedrock:   {readBedrock, writeBedrock, failBedrock},
}

// route matches the prefix, the endpoint, and the model's name if Gemini's or Bedrock's path has it.
var route = regexp.MustCompile(`^(.*?)(?:/v1(?:alpha|beta)?)?/(mock/script|mock/log|messages|chat/completions|responses(?:/compact)?|` +
	`models/(.+):(?:generateContent|streamGenerateContent)|model/(.+)/converse(?:-stream)?)$`)

// A Server listens on a free loopback port.
type Server struct {
	*httptest.Server

	vocabulary *tokens.Vocabulary
	mu         sync.Mutex
	sessions   map[string]*Session
}

// Start returns a running server, which the caller must close.
func Start() *Server {
	vocabulary, err := tokens.CL100K()
	if err != nil {
		panic(err) // it is embedded, so only a broken build lacks it
	}
	s := &Server{vocabulary: vocabulary, sessions: map[string]*Session{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.handle))
	s.Config.Protocols = new(http.Protocols)
	s.Config.Protocols.SetHTTP1(true)
	s.Config.Protocols.SetUnencryptedHTTP2(true) // for AWS's JavaScript SDK
	s.Start()
	return s
}

// Session returns the session under a path prefix, which it makes on first use.
func (s *Server) Session(prefix string) *Session {
	prefix = strings.Trim(prefix, "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[prefix] == nil {
		s.sessions[prefix] = &Session{
			URL: strings.TrimSuffix(s.URL+"/"+prefix, "/"), cache: cache{}, store: newStore(),
			counter: tokens.Counter{Vocabulary: s.vocabulary},
		}
	}
	return s.sessions[prefix]
}

func (s *Server) handle(w http.ResponseWriter, in *http.Request) {
	match := route.FindStringSubmatch(in.URL.Path)
	if match == nil {
		http.Error(w, "the mock provider does not serve "+in.URL.Path, http.StatusNotFound)
		return
	}
	body, err := io.ReadAll(in.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch session, endpoint := s.Session(match[1]), match[2]; {
	case endpoint == "mock/log":
		writeJSON(w, http.StatusOK, session.Log())
	case endpoint == "mock/script":
		if err := session.readScript(body); err != nil {
			http.Error(w, "bad script: "+err.Error(), http.StatusBadRequest)
			return
		}
		writeJSON(w, http.StatusOK, object{})
	case endpoint == "messages":
		session.serve(w, &request{provider: anthropic, betas: strings.Join(in.Header.Values("anthropic-beta"), ",")}, body)
	case endpoint == "chat/completions":
		session.serve(w, &request{provider: chat}, body)
	case endpoint == "responses", endpoint == "responses/compact":
		session.serve(w, &request{provider: responses, compacts: endpoint != "responses"}, body)
	case match[3] != "":
		session.serve(w, &request{provider: gemini, model: match[3], stream: strings.HasSuffix(endpoint, ":streamGenerateContent")}, body)
	default:
		session.serve(w, &request{provider: bedrock, model: match[4], stream: strings.HasSuffix(endpoint, "-stream")}, body)
	}
}

func (s *Session) readScript(body []byte) error {
	var script struct {
		Replies       []Reply `json:"replies"`
		ContextTokens *int    `json:"context_tokens"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&script); err != nil {
		return err
	}
	for i, reply := range script.Replies {
		if !slices.Contains([]string{"", "done", "pending", "paused", "web_search", "code_execution"}, reply.ServerTool) {
			return fmt.Errorf("replies.%d.server_tool must be done, pending, paused, web_search or code_execution", i)
		}
		if reply.Status != 0 && (reply.Status < 400 || reply.Status > 599) {
			return fmt.Errorf("replies.%d.status must be from 400 to 599", i)
		}
	}
	s.Script(script.Replies...)
	if script.ContextTokens != nil {
		s.SetContextTokens(*script.ContextTokens)
	}
	return nil
}
