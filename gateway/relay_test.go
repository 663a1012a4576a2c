package gateway_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func chat(system string) string {
	return toJSON(object{"model": "gpt-5.2", "messages": []any{object{"role": "system", "content": system}, object{"role": "user", "content": question}}})
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(io.WriteString(writer, text))
	must(0, writer.Close())
	return packed.String()
}

const hiding = `<kernel_state thread="r" options='{"redact":["card"]}'>{"card":"4111-1111"}</kernel_state>`

func TestWhatHasNoStatePassesByteForByte(t *testing.T) {
	server := start(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		w.Header().Set("Request-Id", "7")
		w.WriteHeader(http.StatusTeapot)
		_, _ = fmt.Fprint(w, r.RequestURI, r.Header["Anthropic-Beta"], r.Header["X-Api-Key"], r.Header["Kernelframe-Token"], r.Header["Content-Encoding"], string(body))
	})+"/base")
	tag := tagged("t", "{}")
	for _, c := range [][3]string{
		{"/v1/messages?beta=true;x", "\ufeff{ \"messages\" :\r\n[ ] , \"n\":1.00}\n"},
		{"/v1/messages", "not JSON"},
		{"/v1/messages", toJSON(object{"messages": []any{object{"role": "user", "content": tag}, object{"role": "user", "content": []any{object{"type": "tool_result", "content": tag}}}}})},
		{"/v1/chat/completions", toJSON(object{"user": "kernelframe", "messages": []any{object{"role": "tool", "content": tag}, object{"role": "assistant", "content": tag}}})},
		{"/v1/chat/completions", chat("Your state is between <kernel_state> and </kernel_state>, not <kernel_states>.")},
		{"/v1/chat/completions", gzipped(chat(rules)), "gzip"},
		{"/v1/messages/batches", toJSON(object{"requests": []any{object{"params": object{"system": tag, "messages": []any{object{"role": "user", "content": hiding}}}}}})},
		{"/model/arn%3Aaws%2Fprofile/converse", `{"messages":[]}`},
	} {
		response := open(http.MethodPost, "http://"+server.HTTPAddr+"/proxy/up"+c[0], c[1], "Anthropic-Beta", "a,b", "Kernelframe-Token", "ours", "Content-Type", "application/json", "Content-Encoding", c[2])
		got, want := string(must(io.ReadAll(response.Body))), fmt.Sprintf("/base%s[a,b] [%s] [] [%s]%s", c[0], providerKey, c[2], c[1])
		if got != want || response.StatusCode != http.StatusTeapot || response.Header.Get("Request-Id") != "7" {
			t.Errorf("got %d %q, want %q", response.StatusCode, got, want)
		}
	}
}

func TestTheWaysToGiveAState(t *testing.T) {
	mock := startMock(t)
	a := newAgent(t, start(t, mock.URL), mock, prompt.OpenAIChat, "gpt-5.2")
	const state = `{"note":"</kernel_state> <kernel_state thread=\"x\">{}","price":1.50}`
	user, tag := object{"role": "user", "content": question}, tagged("t", state)
	const nova = "/model/amazon.nova-pro-v1:0/converse"
	point, converse := object{"cachePoint": object{"type": "default"}}, func(system ...any) string {
		return toJSON(object{"system": system, "messages": []any{object{"role": "user", "content": []any{object{"text": question}}}}})
	}
	for _, c := range [][3]string{
		{"/v1/chat/completions", chat("See <kernel_state>.\r\n<kernel_state\r\n thread='t' >\r\n" + state + "\r\n</kernel_state>\r\nGo.")},
		{"/v1/chat/completions", gzipped(chat(tag)), "gzip"},
		{"/v1/chat/completions", string(must(zstd.NewWriter(nil)).EncodeAll([]byte(chat(tag)), nil)), "zstd"},
		{"/v1/chat/completions", toJSON(object{"model": "gpt-5.2", "messages": []any{user, object{"role": "developer", "content": []any{object{"type": "text", "text": tag}}}}})},
		{"/v1/chat/completions", `{"kernelframe":{"thread":"t","state":` + state + `,"panes":[{"title":"News","body":"None."}]},` + chat(rules)[1:]},
		{"/v1/messages", toJSON(object{"model": binding, "max_tokens": 9, "messages": []any{user}, "system": []any{object{"type": "text", "text": rules}, object{"type": "text", "text": tag + "\n"}}})},
		{"/v1/responses", toJSON(object{"model": "gpt-5.5", "instructions": tag})},
		{nova, converse(object{"text": tag}, point)},
		{nova, converse(object{"text": tag}, point, object{"text": rules})},
		{nova, converse(object{"text": rules}, point, object{"text": tag}, point)},
	} {
		if status, body := send(http.MethodPost, a.url(c[0]), c[1], "Content-Encoding", c[2]); status != http.StatusOK {
			t.Fatalf("%s: %s", c[1], body)
		}
		if a.expectState(state); bytes.Contains(a.session.Last().Body, []byte(`"kernelframe"`)) {
			t.Errorf("the field went upstream")
		}
	}
}

func TestWhatIsRedactedGoesUpstreamByNoPath(t *testing.T) {
	server := start(t, serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(must(io.ReadAll(r.Body))) }))
	user, part := []any{object{"role": "user", "content": question}}, object{"parts": object{"text": hiding}}
	claude, responses := object{"system": hiding, "messages": user}, object{"instructions": hiding, "input": user}
	gemini := object{"system_instruction": part, "contents": object{"parts": object{"text": question}}}
	const vertex = "/v1/projects/p/locations/l"
	for path, c := range map[string]struct {
		body   any
		status int
	}{
		"/v1/chat/completions":      {fromJSON(chat(hiding)), 200},
		"/messages":                 {claude, 200},
		"/v1/messages/count_tokens": {claude, 200},
		vertex + "/publishers/anthropic/models/count-tokens:rawPredict": {claude, 200},
		vertex + "/endpoints/7:generateContent":                         {gemini, 200},
		vertex + "/publishers/google/models/m:countTokens":              {gemini, 200},
		"/v1/responses/input_tokens":                                    {responses, 200},

		"/v1/responses/compact":        {responses, 400},
		"/v1beta/models/m:countTokens": {object{"generateContentRequest": gemini}, 400},
		"/v1/messages/batches":         {object{"requests": []any{object{"params": claude}}}, 400},
		"/model/m/invoke":              {object{"messages": user, "kernelframe": object{"thread": "t", "state": object{"card": "4111"}}}, 400},
		"/api/chat":                    {fromJSON(chat(hiding)), 400},
	} {
		status, got := send(http.MethodPost, "http://"+server.HTTPAddr+"/proxy/up"+path, toJSON(c.body), "Content-Type", "application/json")
		if status != c.status || strings.Contains(got, "4111") || status == http.StatusOK && !strings.Contains(got, "<redacted>") {
			t.Errorf("%s: %d %s", path, status, got)
		}
	}
}

func TestCountingTokensStoresNothing(t *testing.T) {
	dir := t.TempDir()
	server := start(t, serve(t, func(http.ResponseWriter, *http.Request) {}), "--store="+dir)
	status, _ := send(http.MethodPost, "http://"+server.HTTPAddr+"/proxy/up/v1/messages/count_tokens", toJSON(object{"system": hiding, "messages": []any{}}))
	if status != http.StatusOK || len(logsIn(dir)) > 0 {
		t.Error(status, logsIn(dir))
	}
}

func TestABadRequestIsRefusedAndGoesNowhere(t *testing.T) {
	mock := startMock(t)
	server := start(t, mock.URL, "--max-request-bytes=8KiB", "--max-depth=8")
	a := newAgent(t, server, mock, prompt.OpenAIChat, "gpt-5.2")
	const path = "/v1/chat/completions"
	for _, c := range []struct {
		body    string
		status  int
		says    string
		headers []string
	}{
		{chat(`<kernel_state>{}</kernel_state>`), 400, "no thread", nil},
		{chat(tagged("a", "{}") + tagged("b", "{}")), 400, "two states", nil},
		{`{"kernelframe":{"thread":"t","state":{}},` + chat(tagged("a", "{}"))[1:], 400, "two states", nil},
		{`{"kernelframe":{"thread":"t","state":{},"option":{}},` + chat(rules)[1:], 400, "option", nil},
		{`{"kernelframe":{"thread":"t"},` + chat(rules)[1:], 400, "state: there is none", nil},
		{chat(tagged("a", "{} {}")), 400, "exactly one JSON value", nil},
		{chat(tagged("a", `{'a':1}`)), 400, "its byte 1", nil},
		{chat(tagged("a", `{"a":1,"a":2}`)), 400, "state_json", nil},
		{chat(`<kernel_state thread="a" redact="b">{}</kernel_state>`), 400, "takes thread", nil},
		{chat(`<kernel_state thread="a" options='{"redcat":[]}'>{}</kernel_state>`), 400, "redcat", nil},
		{chat(tagged("a", "{}")) + "}", 400, "a JSON object", nil},
		{strings.Replace(chat(tagged("a", "{}")), `"user"`, "user", 1), 400, "messages[0]", nil},
		{chat(tagged("a", "{}")), 400, "SigV4", []string{"Authorization", "AWS4-HMAC-SHA256 Credential=x"}},
		{chat(tagged("a", "[[[[[[[[[[1]]]]]]]]]]")), 413, "nesting limit", nil},
		{chat(strings.Repeat(rules, 4000)), 413, "request_size", nil},
		{gzipped(chat(strings.Repeat(rules, 4000))), 413, "request_size", []string{"Content-Encoding", "gzip"}},
	} {
		status, body := send(http.MethodPost, a.url(path), c.body, c.headers...)
		if said, _ := dig(fromJSON(body), "error", "message").(string); status != c.status || !strings.Contains(said, c.says) {
			t.Errorf("want %d %q, got %d %s", c.status, c.says, status, body)
		}
	}
	for provider, want := range map[prompt.Provider]string{
		prompt.Anthropic: `"type":"invalid_request_error"},"type":"error"}`, prompt.Gemini: `"status":"INVALID_ARGUMENT"}}`, prompt.Bedrock: `{"message":"kernelframe: `,
	} {
		if status, body := newAgent(t, server, mock, provider, "m").post("{", false); status != http.StatusBadRequest || !strings.Contains(body, want) {
			t.Errorf("%s: %d %s", provider, status, body)
		}
	}
	for path, want := range map[string]int{"/proxy/other" + path: 404, "/proxy/up/%2e%2e" + path: 400, "/v1/threads/up/t": 404} {
		if status, _ := send(http.MethodPost, "http://"+server.HTTPAddr+path, "{}"); status != want {
			t.Errorf("%s: %d", path, status)
		}
	}
	if len(a.session.Log()) > 0 || server.Rejections("request_size") != 2 {
		t.Error("something went upstream, or was not counted")
	}
	mock.Close()
	if status, _ := a.post("{}", false); status != http.StatusBadGateway || server.Rejections("upstream") != 1 {
		t.Errorf("with no upstream: %d", status)
	}
}

const firstEvent, lastEvent = ": ping\r\n\r\ndata: {\"id\":\"1\"}\n", "\ndata: [DONE]\n\n"

// pausing sends a first event, and the last only once finish is closed.
func pausing(t *testing.T) (url string, finish chan struct{}) {
	finish = make(chan struct{})
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, firstEvent)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-finish:
			_, _ = io.WriteString(w, lastEvent)
		case <-r.Context().Done():
		}
	}), finish
}

func openStream(t *testing.T, server *servertest.Process, thread string) *http.Response {
	response := open(http.MethodPost, "http://"+server.HTTPAddr+"/proxy/up/v1/chat/completions", chat(strings.Repeat(rules, 800)+tagged(thread, stateOf(0))))
	t.Cleanup(func() { _ = response.Body.Close() })
	if got := string(must(io.ReadAll(io.LimitReader(response.Body, int64(len(firstEvent)))))); response.StatusCode == http.StatusOK && got != firstEvent {
		t.Fatalf("got %q", got)
	}
	return response
}

func TestAThousandStreamsAreNotHeldBackAndOutlastADrain(t *testing.T) {
	url, finish := pausing(t)
	server := start(t, url, "--max-streams=1000", "--max-memory-bytes=256MiB", "--drain-timeout=1m")
	var streams []*http.Response
	for n := range 1000 {
		if streams = append(streams, openStream(t, server, fmt.Sprint(n))); streams[n].StatusCode != http.StatusOK {
			t.Fatalf("stream %d: %s", n, streams[n].Status)
		}
	}
	if status := openStream(t, server, "more").StatusCode; status != http.StatusTooManyRequests {
		t.Errorf("past the limit: %d", status)
	}
	held, heap := server.Metric("kernelframe_memory_held_bytes"), server.Metric("go_memstats_sys_bytes")
	if t.Logf("%.0f MiB charged, %.0f MiB taken from the system", held/(1<<20), heap/(1<<20)); heap > (256*9/8+128)<<20 {
		t.Error("that is over what the docs say to give the process")
	}
	must(0, server.Signal(syscall.SIGTERM))
	servertest.Eventually(t, "it drains", func() bool { return strings.Contains(server.Log.String(), "draining") })
	close(finish)
	for _, stream := range streams {
		if rest := string(must(io.ReadAll(stream.Body))); rest != lastEvent {
			t.Fatalf("got %q", rest)
		}
	}
	if server.ExitCode() != 0 || !strings.Contains(server.Log.String(), `"clean":true`) {
		t.Error("it did not stop cleanly")
	}
}

func TestStalledCallersAreCutOffAndAllMemoryComesBack(t *testing.T) {
	server := start(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	}), "--send-timeout=200ms", "--store-ttl=1s")
	slow, deaf := must(net.Dial("tcp", server.HTTPAddr)), must(net.Dial("tcp", server.HTTPAddr))
	const head = "POST /proxy/up/v1/chat/completions HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n%s"
	body := chat(tagged("t", "{}"))
	must(fmt.Fprintf(slow, head, 1000, "{"))
	must(fmt.Fprintf(deaf, head, len(body), body))
	if response := must(http.ReadResponse(bufio.NewReader(slow), nil)); response.StatusCode != http.StatusServiceUnavailable || server.Rejections("slow_request") != 1 {
		t.Error(response.Status)
	}
	server.Await("kernelframe_memory_held_bytes", 0)
	_, _ = slow.Close(), deaf.Close()
}

func TestTokensAndTLS(t *testing.T) {
	mock, authority := startMock(t), servertest.NewAuthority(t)
	tokens := "--tokens-file=" + servertest.File(t, "ann token-of-ann\nann token-of-ann-2\nbob token-of-bob\n")
	a := newAgent(t, start(t, mock.URL, tokens), mock, prompt.Anthropic, binding)
	for _, a.headers = range [][]string{nil, {"Kernelframe-Token", "wrong"}, {"Authorization", "Bearer token-of-ann"}} {
		if status, body := a.post("{}", false); status != http.StatusUnauthorized || !strings.Contains(body, "authentication_error") {
			t.Errorf("%d %s", status, body)
		}
	}
	a.headers = []string{"Kernelframe-Token", "token-of-ann"}
	a.turn(0)
	a.headers = []string{"Kernelframe-Token", "token-of-ann-2", "X-Api-Key", "a-new-key"}
	a.expect(a.turn(1), 2, 1)
	a.headers = []string{"Kernelframe-Token", "token-of-bob"}
	a.expect(a.turn(2), 1, 0)

	own, ann := authority.Issue(t, "server"), authority.Issue(t, "ann")
	server := start(t, mock.URL, "--tls-cert="+own.CertFile, "--tls-key="+own.KeyFile, "--tls-client-ca="+authority.CertFile)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(authority.CertFile)))
	for want, shown := range map[int][]tls.Certificate{401: nil, 200: {must(tls.LoadX509KeyPair(ann.CertFile, ann.KeyFile))}} {
		secure := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: shown}}}
		if got := must(secure.Post("https://"+server.HTTPAddr+"/proxy/up/v1/chat/completions", "", strings.NewReader(chat(tagged("t", "{}"))))); got.StatusCode != want {
			t.Errorf("got %s, want %d", got.Status, want)
		}
	}
}

func TestAReplyIsNotedBeforeItsLastByteIsPassedOn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this needs SSL_CERT_FILE")
	}
	mock, done := startMock(t), make(chan struct{})
	defer close(done)
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		mock.ServeHTTP(reply, r)
		body := reply.Body.String() + strings.Repeat(" ", 8<<10) // too long to wait in a buffer
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		_, _ = w.Write([]byte(body)) // as one HTTP/2 frame, so that the gateway reads it at once. WriteString would split it
		_ = http.NewResponseController(w).Flush()
		<-done // HTTP/2 ends a response only now
	}))
	upstream.EnableHTTP2 = true
	upstream.StartTLS()
	t.Cleanup(upstream.Close)
	t.Setenv("SSL_CERT_FILE", servertest.File(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw}))))
	a := newAgent(t, start(t, upstream.URL), mock, prompt.Anthropic, binding)
	for n := range 2 {
		path, body := a.request(tagged("t", stateOf(n)), false)
		response := open(http.MethodPost, a.url(path), body, "Connection", "close")
		var reply json.RawMessage
		must(0, json.NewDecoder(response.Body).Decode(&reply))
		a.expect(a.session.Last(), n+1, n)
		a.answer(string(reply))
	}
}

func TestPrepareOverHTTP(t *testing.T) {
	mock, server := startMock(t), binary.Start(t, "--http-listen=127.0.0.1:0")
	a, url := newAgent(t, server, mock, prompt.Anthropic, binding), "http://"+server.HTTPAddr+"/v1/prepare"
	call := object{"provider": "anthropic"}
	for n := range 3 {
		path, request := a.request(rules, false)
		call["request"], call["state"] = fromJSON(request), fromJSON(stateOf(n))
		_, body := send(http.MethodPost, url, "\ufeff"+toJSON(call))
		prepared := fromJSON(body)
		_, reply := send(http.MethodPost, a.session.URL+path, toJSON(prepared["request"]))
		a.expectState(stateOf(n))
		a.expect(a.session.Last(), n+1, n)
		if n > 0 && dig(prepared, "savings", "turns") != 1.0 {
			t.Errorf("the last turn was not priced: %v", prepared["savings"])
		}
		a.messages, call["memory"], call["response"] = prepared["messages"].([]any), prepared["memory"], fromJSON(reply)
		a.answer(reply)
	}
	if status, body := send(http.MethodPost, url, `{"provider":"acme","request":{"messages":[]},"state":{}}`); status != http.StatusBadRequest || !strings.Contains(body, "acme") {
		t.Errorf("%d %s", status, body)
	}
}
