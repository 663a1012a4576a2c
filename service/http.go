package service

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"google.golang.org/grpc/status"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/service/internal/admission"
	"github.com/kernelframe/kernelframe/service/internal/metrics"
	"github.com/kernelframe/kernelframe/service/internal/security"
)

// TokenHeader has a caller's token in HTTP, where Authorization is the provider's.
const TokenHeader = "Kernelframe-Token"

// Config returns the server's settings, with their defaults.
func (s *Server) Config() Config { return s.config }

// ServeWeb answers HTTP on a listener until Stop or Drain, with the server's TLS. Call it at most once.
// The handler passes each request to Admit.
func (s *Server) ServeWeb(listener net.Listener, handler http.Handler) error {
	if listener = s.gate.Listener(listener); s.certs != nil {
		listener = tls.NewListener(listener, security.Current(s.certs))
	}
	s.web.Handler, s.web.ErrorLog = handler, slog.NewLogLogger(s.config.Log.Handler(), slog.LevelDebug)
	return s.web.Serve(listener)
}

// Exchange is one HTTP request. It counts as a stream, under the same limits.
type Exchange struct {
	Caller      string
	IsAnonymous bool
	// Provider is the API in whose shape an error is answered.
	Provider prompt.Provider
	// LogFields go in the request's line of the log.
	LogFields []any

	server      *Server
	call        *admission.Call
	traceparent string
}

// HTTPError is a refusal that the limits and the state have no part in. Its message goes to the caller alone.
type HTTPError struct {
	Status         int
	Cause, Message string
}

func (e *HTTPError) Error() string { return e.Message }

// Admit authenticates a request, and runs serve if there is room. It answers, counts and logs any error.
func (s *Server) Admit(w http.ResponseWriter, r *http.Request, provider prompt.Provider, serve func(*Exchange) error) {
	start, e := time.Now(), &Exchange{Provider: provider, server: s, traceparent: r.Header.Get("Traceparent")}
	caller, err := s.policy.Identify(r.TLS, r.Header.Get(TokenHeader), TokenHeader+": TOKEN")
	defer func() {
		// ReverseProxy panics to cut a response short, as when the upstream does.
		value := recover()
		if value != nil && value != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
			err = recovered(value)
		}
		level := e.conclude(w, err)
		fields := append(e.LogFields, "caller", e.Caller, "peer.address", r.RemoteAddr, "time_ms", time.Since(start).Milliseconds())
		if s.config.Log.Log(r.Context(), level, "finished request", fields...); value != nil {
			panic(http.ErrAbortHandler)
		}
	}()
	if err != nil {
		return
	}
	e.Caller, e.IsAnonymous = caller.Name, s.policy == security.Policy{}
	s.metrics.Meet(caller.Name)
	if e.call, err = s.gate.OpenHTTP(w, r, caller); err == nil {
		err = serve(e)
	}
}

// conclude ends the request, answers its error if it has one, and returns the level for its line of the log.
func (e *Exchange) conclude(w http.ResponseWriter, err error) slog.Level {
	own, isOwn := errors.AsType[*HTTPError](err)
	if e.call == nil {
		err = e.server.frames.refuse("", err).Err()
	} else if err = e.call.End(err); err == nil {
		return slog.LevelInfo
	}
	why := causeIn(err)
	code := verdictOn(why).http
	if isOwn && own.Cause == why { // or else the call had been cut off already
		code = own.Status
	}
	e.LogFields = append(e.LogFields, "status", code, "cause", why)
	w.Header().Set("Connection", "close") // or the server would wait for the rest of the body first
	headers, body := e.Provider.ErrorResponse(code, "kernelframe: "+status.Convert(err).Message())
	for name, value := range headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(code)
	_, _ = w.Write(body)
	return slog.LevelWarn
}

// Receive runs read, which is cut off if it takes longer than a request may.
func (e *Exchange) Receive(read func() error) error { return e.call.Receive(read) }

// Hold charges for so many more bytes until the request ends, or gives them back.
func (e *Exchange) Hold(bytes int) error { return e.call.Hold(bytes) }

// Reserve charges for a cache, or gives its memory back. It reports whether there was room, which is only while
// under half of the limit is held.
func (s *Server) Reserve(bytes int) bool { return s.gate.Reserve(bytes) }

// Thread is what a PromptStream keeps, for requests that come over HTTP. The zero Thread is ready to use.
type Thread struct{ prompts }

// Bytes is the memory that the thread keeps.
func (t *Thread) Bytes() int { return admission.KeptBytes(t) }

// work runs job with the memory that a request needs.
func (e *Exchange) work(t *Thread, request *pb.PromptStreamRequest, job func() error) error {
	if t.caller == "" {
		t.Limits, t.stream = e.server.frames.limits, e.server.frames.newStream(e.Caller)
	}
	request.Turn.Traceparent = e.traceparent
	return e.call.Do(request, t, &t.Limits, job)
}

// Answer answers a request as a new PromptStream would. A refusal is an error.
func (e *Exchange) Answer(ctx context.Context, request *pb.PromptStreamRequest) (response *pb.PromptStreamResponse, err error) {
	t := &Thread{}
	err = e.work(t, request, func() (err error) {
		response, err = t.respond(ctx, request)
		return err
	})
	if refusal := response.GetRefusal(); refusal != nil {
		return nil, &prompt.Refusal{Message: refusal.GetMessage()}
	}
	return response, err
}

// Prepare takes a turn with the thread's own Memory. It has the messages that are new in rest, as in the request.
func (e *Exchange) Prepare(ctx context.Context, t *Thread, request *pb.PromptStreamRequest, rest [][]byte) (turn *prompt.Turn, err error) {
	for _, message := range rest {
		request.Messages = append(request.Messages, string(message))
	}
	err = e.work(t, request, func() (err error) {
		if err = t.Read(int(request.Unchanged), rest); err == nil {
			t.Options = optionsOf(request.Turn.Options)
			turn, _, err = t.takeTurn(ctx, request, t.Prepare)
		}
		return err
	})
	return turn, err
}

// CountSavings counts a turn's bill, or in shadow mode what is foretold of it.
func (e *Exchange) CountSavings(model string, savings prompt.Savings, isForetold bool) {
	forms := metrics.Billed
	if isForetold {
		forms = metrics.Foretold
	}
	e.server.metrics.CountSavings(e.Caller, model, savings, forms)
	e.LogFields = append(e.LogFields, forms[0], int(savings.Billed), forms[1], int(savings.Baseline))
}
