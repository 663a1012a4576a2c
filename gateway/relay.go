package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strings"
	"sync/atomic"

	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/service"
)

// relay is one request on its way to an upstream, and the response on its way back.
type relay struct {
	*Gateway
	requestBody
	upstream, model string
	counts          bool            // the request only asks how many tokens it has
	outgoing        []byte          // nil if the body streams through, and once the upstream has answered
	readers         []*bytes.Reader // of outgoing, one for each try
	written         atomic.Int32    // the tries that are done with it
	turn            *sentTurn       // nil if the request has no state
}

func (x *relay) serve(w http.ResponseWriter, r *http.Request) (err error) {
	isJSON := strings.Contains(r.Header.Get("Content-Type"), "json") && r.ContentLength <= int64(x.bodyLimit())
	isTurn := x.Provider != "" && !x.counts
	if r.Method == http.MethodPost && (isTurn || !x.config.Shadow && (isJSON || x.counts)) {
		if err := x.rewrite(r); err != nil {
			return err
		}
	}
	writer := patientWriter{w, x.limits.Timeouts.Send}
	defer writer.renew() // for whatever is written once the handler returns
	proxy := httputil.ReverseProxy{Rewrite: x.direct, Transport: x.transport, BufferPool: buffers, ErrorLog: log.New(io.Discard, "", 0)}
	proxy.ErrorHandler = func(_ http.ResponseWriter, _ *http.Request, why error) {
		if r.Context().Err() == nil {
			x.LogFields = append(x.LogFields, "error", why)
			err = &service.HTTPError{Status: http.StatusBadGateway, Cause: service.CauseUpstream, Message: "the upstream " + x.upstream + " cannot be reached"}
		} else {
			panic(http.ErrAbortHandler) // or a caller that has only stopped sending would get an empty 200
		}
	}
	proxy.ModifyResponse = func(response *http.Response) error {
		x.letGo()
		if x.LogFields = append(x.LogFields, "status", response.StatusCode); x.turn != nil && !x.counts && response.StatusCode == http.StatusOK {
			reply := &prompt.Reply{ContentType: response.Header.Get("Content-Type")}
			response.Body = &listener{response.Body, x, context.WithoutCancel(r.Context()), reply, response.ContentLength}
		}
		return nil
	}
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { x.written.Add(1) }}
	proxy.ServeHTTP(writer, r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	return err
}

// rewrite reads a request that may have a state, and sets what goes upstream.
func (x *relay) rewrite(r *http.Request) error {
	raw, text, err := x.read(r, x.bodyLimit())
	if err != nil {
		return err
	}
	if x.outgoing = raw; x.Provider == "" {
		return refuseIfHidden(text)
	}
	const perValue = 256 // for each message, of which there are no more than commas
	if err := x.hold(len(text) + perValue*min(bytes.Count(text, []byte(",")), 2*prompt.MaxMessages)); err != nil {
		return err
	}
	body, err := prompt.ParseBody(x.Provider, text)
	switch {
	case err != nil && x.counts: // Gemini can wrap the request
		return refuseIfHidden(text)
	case err != nil && !bytes.Contains(text, []byte(tagName)) && !bytes.Contains(text, []byte(`"`+fieldName+`"`)):
		return nil // the provider will say what is wrong with it
	case err == nil:
		fields := body.Take(fieldName)
		if x.config.Shadow && fields != nil {
			return invalid("in shadow mode a request goes as it came, so the model would not see the field %s: use the <%s> tag", fieldName, tagName)
		}
		err = x.takeTurn(r, body, fields, len(text))
	}
	if err != nil && x.config.Shadow {
		x.LogFields, err = append(x.LogFields, "shadow_skipped", true), nil
	}
	return err
}

func (x *relay) direct(p *httputil.ProxyRequest) {
	prefix, out := "/proxy/"+x.upstream, p.Out
	out.URL.Path, out.URL.RawPath = strings.TrimPrefix(out.URL.Path, prefix), strings.TrimPrefix(out.URL.RawPath, prefix)
	out.URL.RawQuery = p.In.URL.RawQuery
	p.SetURL(x.upstreams[x.upstream])
	out.Header.Del(service.TokenHeader)
	if len(x.outgoing) > 0 {
		// With GetBody, the transport tries again where an idle connection turns out to be closed.
		out.GetBody = func() (io.ReadCloser, error) {
			x.readers = append(x.readers, bytes.NewReader(x.outgoing))
			return io.NopCloser(x.readers[len(x.readers)-1]), nil
		}
		out.Body, _ = out.GetBody()
		out.ContentLength, out.TransferEncoding = int64(len(x.outgoing)), nil
		out.Header.Del("Expect")
	}
	if x.turn == nil {
		return
	}
	out.Header.Set("Accept-Encoding", "identity") // so that the usage can be read
	if !x.config.Shadow {
		out.Header.Del("Content-Encoding")
	}
	for _, beta := range x.turn.betas {
		if given := out.Header.Values("Anthropic-Beta"); !strings.Contains(strings.Join(given, ","), beta) {
			out.Header.Set("Anthropic-Beta", strings.Join(append(given, beta), ","))
		}
	}
}

// letGo frees the request's memory, since the response may last for minutes.
func (x *relay) letGo() {
	if int(x.written.Load()) == len(x.readers) { // or else the upstream has answered early, and the transport still reads
		for _, reader := range x.readers {
			reader.Reset(nil)
		}
		buffers.Put(x.outgoing)
	}
	x.outgoing = nil
	x.free()
}

// listener reads a response as it passes. What it learns is stored before the caller gets the bytes that showed it.
type listener struct {
	io.ReadCloser
	*relay
	ctx   context.Context
	reply *prompt.Reply // nil once it is done with
	left  int64         // bytes, or negative if that is not known. Over HTTP/2, io.EOF comes only after the last of them
}

func (l *listener) Read(into []byte) (int, error) {
	n, err := l.ReadCloser.Read(into)
	if l.reply == nil {
		return n, err
	}
	wasSigned := l.reply.Signature != 0
	held := l.reply.Add(into[:n])
	if l.left -= int64(n); l.left == 0 || errors.Is(err, io.EOF) || held > l.bodyLimit() || held > l.held && l.hold(held-l.held) != nil {
		l.finish()
	} else if !wasSigned && l.reply.Signature != 0 {
		l.note(l.ctx, nil, l.reply.Signature)
	}
	return n, err
}

func (l *listener) Close() error {
	l.finish()
	return l.ReadCloser.Close()
}

func (l *listener) finish() {
	if l.reply != nil {
		l.observe(l.ctx, l.reply)
		l.reply = nil
		l.free()
	}
}
