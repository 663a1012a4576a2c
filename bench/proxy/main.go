//go:build linux

// Command proxy measures the CPU that the gateway spends on a request, beside a bare httputil.ReverseProxy and
// LiteLLM's proxy. Each is a process of its own, and gets the same requests. docs/performance.md has the results.
package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"

	"github.com/kernelframe/kernelframe/traces"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func quote(text string) []byte { return must(json.Marshal(text)) }

var (
	system = strings.Repeat("You run a desk. Keep within the limits. ", 200)
	reply  = strings.Repeat("The book looks sound, and \"risk\" is within its limits.\n", 24)
)

// request is a turn of a conversation. It has a system prompt of 2,000 tokens, and each reply has about 300.
func request(thread string, turn int, states []string, withTag bool) []byte {
	state := states[turn%len(states)]
	if withTag {
		state = fmt.Sprintf("<kernel_state thread=%q>%s</kernel_state>", thread, state)
	}
	text, answer := fmt.Appendf(nil, `{"model":"gpt-5.6","messages":[{"role":"system","content":%s}`, quote(system+state)), quote(reply)
	for i := range turn {
		text = fmt.Appendf(text, `,{"role":"user","content":"Turn %d of %s."},{"role":"assistant","content":%s}`, i, thread, answer)
	}
	return fmt.Appendf(text, `,{"role":"user","content":"Turn %d of %s."}]}`, turn, thread)
}

// answer is a provider whose cache is warm.
func answer(w http.ResponseWriter, r *http.Request) {
	tokens := must(io.Copy(io.Discard, r.Body)) / 4
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"gpt-5.6","choices":[{"index":0,"finish_reason":"stop",`+
		`"message":{"role":"assistant","content":%s}}],"usage":{"prompt_tokens":%d,"completion_tokens":300,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d}}}`, quote(reply), tokens, tokens+300, tokens-400)
}

func post(to *proxy, body []byte) {
	in := must(http.NewRequest(http.MethodPost, to.url+"/v1/chat/completions", bytes.NewReader(body)))
	in.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + key}}
	out := must(http.DefaultClient.Do(in))
	defer func() { _ = out.Body.Close() }()
	if text := must(io.ReadAll(out.Body)); out.StatusCode != http.StatusOK {
		panic(fmt.Sprintf("%s: %s: %s", to.name, out.Status, text))
	}
}

// measure returns each proxy's microseconds for a request. The conversations grow from nothing, side by side, and
// the turns within a tenth of the size are measured.
func measure(proxies []*proxy, size, threads int, states []string) []float64 {
	spent, counts := make([]float64, len(proxies)), make([]float64, len(proxies))
	for turn, length := 0, 0; length < size*11/10; turn++ {
		length = len(request("0", turn, states, true))
		for i, p := range proxies {
			isMeasured, many := length > size*9/10 && length < size*11/10, threads
			if p.isSlow {
				many = (threads + 9) / 10
			}
			if !isMeasured && !p.keepsFrames && turn > 0 {
				continue
			}
			var bodies [][]byte
			for thread := range many {
				bodies = append(bodies, request(fmt.Sprint(size, "-", thread), turn, states, !p.omitsTag))
			}
			before := p.cpu()
			for _, body := range bodies {
				post(p, body)
			}
			if isMeasured {
				spent[i], counts[i] = spent[i]+float64((p.cpu()-before).Microseconds()), counts[i]+float64(many)
			}
		}
	}
	for i := range spent {
		spent[i] /= counts[i]
	}
	return spent
}

func main() {
	if len(os.Args) == 4 && os.Args[1] == "bare" {
		panic(http.ListenAndServe(os.Args[3], httputil.NewSingleHostReverseProxy(must(url.Parse(os.Args[2])))))
	}
	var flags struct {
		Trace   string   `arg:"" help:"A trace of JSON states."`
		Server  string   `required:"" help:"frame-server."`
		LiteLLM string   `name:"litellm" help:"LiteLLM's program. Without it, that row is left out."`
		Flags   []string `help:"More flags for frame-server."`
	}
	kong.Parse(&flags)
	var states []string
	for _, turn := range must(traces.ReadAll(flags.Trace, false)) {
		states = append(states, turn.GetStateJson())
	}
	upstream, folder := httptest.NewServer(http.HandlerFunc(answer)), must(os.MkdirTemp("", "proxy"))
	defer func() { _ = os.RemoveAll(folder) }()
	proxies := startAll(flags.Server, flags.Flags, flags.LiteLLM, upstream.URL, folder)
	small, large := measure(proxies, 20_000, 500, states), measure(proxies, 1_000_000, 4, states)
	fmt.Println("| Proxy | CPU for 20 KB | Times the bare one's | CPU for 1 MB | Times the bare one's |\n|---|--:|--:|--:|--:|")
	for i, p := range proxies {
		fmt.Printf("| %s | %.0f µs | %.1f | %.0f µs | %.1f |\n", p.name, small[i], small[i]/small[0], large[i], large[i]/large[0])
	}
}
