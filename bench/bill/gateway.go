package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kernelframe/kernelframe/gateway"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/service"
)

// throughGateway returns the bill with the state in a tag, and what the gateway's metrics say of it. With a marker,
// the caller caches its system prompt up to the tag, which is the best that it can do without the gateway.
func throughGateway(c condition, a api, states []string, marker object, shadow bool) (cost float64, said prompt.Savings) {
	r, store := newRun(c, a), must(os.MkdirTemp("", "frames"))
	defer func() { _ = os.RemoveAll(store) }()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(r.post(must(io.ReadAll(in.Body))))
	}))
	defer upstream.Close()
	server, listener := must(service.NewServer(service.Config{})), must(net.Listen("tcp", "127.0.0.1:0"))
	config := gateway.Config{Upstreams: map[string]string{"up": upstream.URL}, Store: store, TTL: 24 * 365 * time.Hour, Shadow: shadow}
	config.Now = func() time.Time { return r.now }
	var replica atomic.Pointer[gateway.Gateway]
	replica.Store(must(gateway.New(server, config)))
	handler := http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) { replica.Load().ServeHTTP(w, in) })
	go func() { _ = server.ServeWeb(listener, handler) }()
	url := "http://" + listener.Addr().String() + "/proxy/up/v1" + a.path()
	cost = r.play(states, func(state string, history []any, previous string) ([]byte, []any) {
		if c.forgets {
			replica.Swap(must(gateway.New(server, config))).Close()
		}
		a.tag = `<kernel_state thread="run">` + state + "</kernel_state>"
		answer := must(http.Post(url, "application/json", bytes.NewReader(a.request(append(a.start(marker), history...), marker, previous))))
		defer func() { _ = answer.Body.Close() }()
		response := must(io.ReadAll(answer.Body))
		if answer.StatusCode != http.StatusOK {
			panic(string(response))
		} else if !shadow {
			r.check(state)
		}
		return response, history
	})
	server.Drain(context.Background())
	replica.Load().Close()
	page := httptest.NewRecorder()
	server.AdminHandler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, match := range billSeries.FindAllStringSubmatch(page.Body.String(), -1) {
		if tokens := must(strconv.ParseFloat(match[2], 64)); strings.Contains("billed shadow_foretold", match[1]) {
			said.Billed += tokens
		} else {
			said.Baseline += tokens
		}
	}
	return cost, said
}

var billSeries = regexp.MustCompile(`(?m)^kernelframe_caller_billed_tokens_total.*form="(\w+)".* (\S+)$`)

// measureShadow compares the gateway with the same requests sent as they came, and with what shadow mode foretold.
func measureShadow(c condition, a api, states []string) result {
	asCame, foretold := throughGateway(c, a, states, markings[a.marker][0], true)
	cost, _ := throughGateway(c, a, states, markings[a.marker][0], false)
	none := byHand(c, a, states, false)
	return result{(asCame - none) / (cost - none), cost / asCame, 100 * (cost/asCame - foretold.Billed/foretold.Baseline)}
}
