// Package mockprovider is a strict stand-in for the model providers' HTTP APIs. It refuses what they refuse,
// bills by their cache rules, and logs what the model could see. README.md has the rules.
package mockprovider

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"

	"github.com/kernelframe/kernelframe/internal/tokens"
)

// A dialect is how one provider spells requests and answers.
type dialect struct {
	read  func(*request, field, *store)
	write func(http.ResponseWriter, *request, answer)
}

var dialects = map[string]dialect{
	anthropic: {readAnthropic, writeAnthropic},
	chat:      {readChat, writeChat},
	responses: {readResponses, writeResponses},
	gemini:    {readGemini, writeGemini},
	bedrock:   {readBedrock, writeBedrock},
}

// route matches the prefix, the endpoint, and the model's name if Gemini's or Bedrock's path has it.
var route = regexp.MustCompile(`^(.*?)(?:/v1(?:alpha|beta1?)?)?(?:(?:/projects/[^/]+/locations/[^/]+)?/publishers/google)?/` +
	`(mock/(?:script|log)|messages|chat/completions|responses(?:/compact)?|` +
	`models/(.+):(?:generateContent|streamGenerateContent)|model/(.+)/(?:converse|converse-stream|invoke))$`)

// A Server is the mock's http.Handler. From Start, it also listens on a free loopback port.
type Server struct {
	URL string

	listener   *httptest.Server
	vocabulary *tokens.Vocabulary
	mu         sync.Mutex
	sessions   map[string]*Session
}

// New returns a server with no socket, for calls to ServeHTTP. Its sessions' URLs are only paths.
func New() *Server {
	vocabulary, err := tokens.CL100K()
	if err != nil {
		panic(err) // it is embedded, so only a broken build lacks it
	}
	return &Server{vocabulary: vocabulary, sessions: map[string]*Session{}}
}

// Start returns a running server, which the caller must close.
func Start() *Server {
	s := New()
	s.listener = httptest.NewUnstartedServer(s)
	s.listener.Config.Protocols = new(http.Protocols)
	s.listener.Config.Protocols.SetHTTP1(true)
	s.listener.Config.Protocols.SetUnencryptedHTTP2(true) // for AWS's JavaScript SDK
	s.listener.Start()
	s.URL = s.listener.URL
	return s
}

// Close stops a server that came from Start.
func (s *Server) Close() { s.listener.Close() }

// Session returns the session under a path prefix, which it makes on first use.
func (s *Server) Session(path string) *Session {
	path = strings.Trim(path, "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[path] == nil {
		s.sessions[path] = &Session{
			URL: strings.TrimSuffix(s.URL+"/"+path, "/"), cache: cache{},
			store: store{histories: map[string][]message{}, items: map[string]block{}, threads: map[string]*thread{}},
			memo:  memo{tokens.Counter{Vocabulary: s.vocabulary}, map[uint64]int{}, map[prefix]sealedPrefix{}},
		}
	}
	return s.sessions[path]
}

func (s *Server) ServeHTTP(w http.ResponseWriter, in *http.Request) {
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
		} else {
			writeJSON(w, http.StatusOK, object{})
		}
	case endpoint == "messages":
		session.serve(w, &request{provider: anthropic, betas: strings.Join(in.Header.Values("anthropic-beta"), ",")}, body)
	case endpoint == "chat/completions":
		session.serve(w, &request{provider: chat}, body)
	case endpoint == "responses", endpoint == "responses/compact":
		session.serve(w, &request{provider: responses, compacts: endpoint != "responses"}, body)
	case match[3] != "":
		session.serve(w, &request{provider: gemini, asked: match[3], stream: strings.HasSuffix(endpoint, ":streamGenerateContent")}, body)
	case strings.HasSuffix(endpoint, "/invoke"): // Bedrock, with Anthropic's own body
		session.serve(w, &request{provider: anthropic, asked: match[4]}, body)
	default:
		session.serve(w, &request{provider: bedrock, asked: match[4], stream: strings.HasSuffix(endpoint, "-stream")}, body)
	}
}
