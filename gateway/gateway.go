// Package gateway serves kernelframe over HTTP: /v1/prepare, and a proxy that takes the state out of a request to a
// model, and sends frames in its place. docs/gateway.md describes it.
package gateway

import (
	"container/list"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/service"
)

// Config sets up a Gateway.
type Config struct {
	// Upstreams has the base URL for each name. With none there is no proxy, and no store.
	Upstreams map[string]string
	// Store is a directory or a Redis URL. Empty, it is in the user's cache directory.
	Store string
	// TTL is how long a thread's frames outlast its last request.
	TTL time.Duration
	// Shadow forwards each request as it came, and only works out what frames would have saved.
	Shadow bool
	// Now gives the time of a turn. Nil is time.Now.
	Now func() time.Time
}

// Gateway is the handler for a server's ServeWeb.
type Gateway struct {
	config    Config
	server    *service.Server
	limits    service.Config
	upstreams map[string]*url.URL
	transport *http.Transport
	store     store
	threads   cache
	warned    sync.Map // how often each cause has come
	stop      context.CancelFunc
}

var upstreamName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// New opens the store. Close releases it.
func New(server *service.Server, config Config) (_ *Gateway, err error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	g := &Gateway{config: config, server: server, limits: server.Config(), upstreams: map[string]*url.URL{}}
	for name, base := range config.Upstreams {
		to, err := url.Parse(base)
		if err != nil || !upstreamName.MatchString(name) || to.Scheme != "http" && to.Scheme != "https" || to.Host == "" || to.User != nil || to.RawQuery != "" {
			return nil, fmt.Errorf("--upstream %q: want NAME=URL, as in anthropic=https://api.anthropic.com, with no password or query", name)
		}
		g.upstreams[name] = to
	}
	var open context.Context
	if open, g.stop = context.WithCancel(context.Background()); len(g.upstreams) > 0 {
		if g.store, err = openStore(open, config.Store, config.TTL, g.limits.Log); err != nil {
			return nil, fmt.Errorf("--store: %w", err)
		}
	}
	g.transport = http.DefaultTransport.(*http.Transport).Clone()
	g.transport.DisableCompression, g.transport.MaxIdleConnsPerHost = true, g.transport.MaxIdleConns
	g.transport.WriteBufferSize = 32 << 10 // a small request then goes in one write
	g.threads = cache{reserve: server.Reserve, room: g.limits.Limits.MemoryBytes / 4, byKey: map[string]*list.Element{}}
	go g.expire(open)
	return g, nil
}

// bodyLimit is more than gRPC's, since images travel too. By default it is Anthropic's own 32 MB.
func (g *Gateway) bodyLimit() int { return 8 * g.limits.Limits.RequestBytes }

// expire drops old threads from memory and from the store, until ctx ends.
func (g *Gateway) expire(ctx context.Context) {
	for g.store != nil {
		g.threads.dropUnusedFor(min(g.config.TTL, g.limits.Timeouts.Idle))
		g.store.sweep()
		select {
		case <-time.After(min(g.config.TTL, 10*time.Minute)):
		case <-ctx.Done():
			g.threads.dropUnusedFor(0)
			return
		}
	}
}

// Close follows the server's Stop or Drain.
func (g *Gateway) Close() {
	g.stop()
	g.transport.CloseIdleConnections()
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	provider, model, counts := prompt.Route(r.URL.Path)
	g.server.Admit(w, r, provider, func(e *service.Exchange) error {
		if r.Method == http.MethodPost && r.URL.Path == "/v1/prepare" {
			return g.prepare(e, w, r)
		}
		rest, isProxied := strings.CutPrefix(r.URL.Path, "/proxy/")
		rest, isThread := strings.CutPrefix(rest, "/v1/threads/")
		name, rest, _ := strings.Cut(rest, "/")
		switch {
		case g.upstreams[name] == nil || isProxied == isThread || isThread && (r.Method != http.MethodDelete || rest == ""):
			return &service.HTTPError{Status: http.StatusNotFound, Cause: "invalid_request",
				Message: "want POST /v1/prepare, /proxy/NAME/... or DELETE /v1/threads/NAME/THREAD, where --upstream gives the NAME"}
		case isThread:
			key := g.keyOf(e, r, name, rest)
			if g.threads.take(key); g.storeError(g.store.replace(r.Context(), key, nil)) != nil {
				return errStore
			}
			w.WriteHeader(http.StatusNoContent)
			return nil
		case strings.Contains("/"+rest+"/", "/../"):
			return invalid("the path may not leave the upstream's URL")
		}
		e.LogFields = append(e.LogFields, "upstream", name)
		return (&relay{Gateway: g, requestBody: requestBody{Exchange: e}, upstream: name, model: model, counts: counts}).serve(w, r)
	})
}

// keyOf names a thread in the store. Callers whom the server cannot tell apart are told apart by the provider's key.
func (g *Gateway) keyOf(e *service.Exchange, r *http.Request, upstream, thread string) string {
	var providerKey string
	if h := r.Header; e.IsAnonymous { // with two keys, one may be a placeholder
		providerKey = h.Get("X-Api-Key") + h.Get("Api-Key") + h.Get("X-Goog-Api-Key") + strings.TrimPrefix(h.Get("Authorization"), "Bearer ") + r.URL.Query().Get("key")
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %t", e.Caller, providerKey, upstream, thread, g.config.Shadow))
	return hex.EncodeToString(sum[:])
}

var errStore = &service.HTTPError{Status: http.StatusServiceUnavailable, Cause: service.CauseStore, Message: "the frame store cannot be reached, so nothing was done"}

// storeError keeps the store's own words for the operator.
func (g *Gateway) storeError(err error) error {
	if err == nil {
		return nil
	}
	g.limits.Log.Error("the frame store failed", "error", err)
	return errStore
}

func invalid(format string, values ...any) error {
	return &prompt.Refusal{Message: fmt.Sprintf(format, values...)}
}
