//go:build deploy

package deploy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/metadata"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestMonitoringQueriesHaveDataUnderLoad(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	mock := mockprovider.Start()
	defer mock.Close()
	server := site.start("--http-listen=127.0.0.1:0", "--upstream=mock="+mock.URL, "--store="+t.TempDir(), "--shadow")
	prometheus := startPrometheus(t, server.Metrics)
	eventually(t, "the first scrape", func() error { return prometheus.hasData("up == 1") })

	// Paced, so that scrapes see streams while they are open.
	t.Log(output(t, command(t, built("load"), "--ghz=../bin/ghz", "--trace=../examples/traces/day.jsonl", "--interval=10ms",
		"--streams="+strconv.Itoa(size(50, 5000)), "--concurrency="+strconv.Itoa(size(25, 200)),
		"--addr", server.GRPC, "--metrics", server.Metrics, "--ca", site.secret("ca.crt"), "--token-file", site.secret("token"))))

	converse(t, prometheus, site.connect(server.GRPC))
	for range 2 { // a counter's growth shows only from its first scrape
		output(t, command(t, "curl", "-sS", "--fail-with-body", "--cacert", site.secret("ca.crt"), "https://"+server.HTTP+"/proxy/mock/v1/responses",
			"-H", "Kernelframe-Token: "+strings.TrimSpace(read(t, site.secret("token"))),
			"-d", `{"model": "gpt-5.5", "instructions": "<kernel_state thread='t'>{}</kernel_state>", "input": "Go on."}`))
		eventually(t, "a foretold bill", func() error { return prometheus.hasData(`{form="shadow_foretold"}`) })
	}

	panels := dashboardQueries(t)
	var recorded, selected []string
	for _, rule := range prometheus.rules(t) {
		if rule.Type == "recording" {
			recorded = append(recorded, rule.Name)
		}
		selected = append(selected, selectors(t, rule.Query)...)
	}
	for _, query := range panels {
		selected = append(selected, selectors(t, query)...)
	}
	slices.Sort(selected)
	selected = slices.Compact(selected)
	busy := []string{
		"max_over_time(kernelframe_streams_active[1h]) > 1",
		"job:kernelframe_delta_share:ratio_rate15m > 0.9",
		"job:kernelframe_tokens_saved:ratio_rate5m > 0.05",
		"job:kernelframe_errors:ratio_rate5m == 0",
	}
	for _, query := range slices.Concat(panels, recorded, selected, busy) {
		eventually(t, query, func() error { return prometheus.hasData(query) })
	}
	t.Logf("with data: %d dashboard queries, %d recording rules, %d selectors", len(panels), len(recorded), len(selected))

	for _, rule := range prometheus.rules(t) {
		if rule.Health != "ok" {
			t.Errorf("%s is %s: %s", rule.Name, rule.Health, rule.LastError)
		}
	}
	// Latency depends on the machine, and the outage was real until the first scrape.
	if prometheus.hasData(`ALERTS{alertname!~"KernelframeSlowFrames|KernelframeDown|KernelframeReplicaDown"}`) == nil {
		t.Error("an alert is pending for a healthy server")
	}
	server.Kill()
	eventually(t, "the outage alert", func() error { return prometheus.hasData(`ALERTS{alertname="KernelframeDown"} and on() up == 0`) })
}

func TestAWastefulCallerIsNamedThoughMostFramesAreDeltas(t *testing.T) {
	t.Parallel()
	tokens := map[string]string{"careful": strings.Repeat("a", 32), "dropping": strings.Repeat("b", 32), "single": strings.Repeat("c", 32)}
	file := ""
	for name, token := range tokens {
		file += name + " " + token + "\n"
	}
	server := servertest.Start(t, service.Config{Security: service.Security{TokensFile: servertest.File(t, file)}})
	prometheus := startPrometheus(t, server.MetricsAddr, "for: 5m", "for: 2s")
	eventually(t, "the first scrape", func() error { return prometheus.hasData("kernelframe_caller_frames_total") })

	open := func(name string) *servertest.Stream {
		stream, err := server.TryOpen(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+tokens[name]))
		must(t, err)
		return stream
	}
	careful, dropping := open("careful"), open("dropping")
	for _, wake := range slices.Repeat(servertest.Example(t, "day"), 5) {
		careful.Frame(wake)
	}
	for _, wake := range servertest.Example(t, "fund")[:20] {
		wake.Holds = new("")
		dropping.Frame(wake)
		wake.Options = &pb.Options{Policy: pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW}
		open("single").Frame(wake)
	}
	const alert = `ALERTS{alertname="KernelframeCallerWastesTokens", alertstate="firing", `
	for _, query := range []string{alert + `caller="dropping"}`, "job:kernelframe_delta_share:ratio_rate15m > 0.9"} {
		eventually(t, query, func() error { return prometheus.hasData(query) })
	}
	if prometheus.hasData(alert+`caller!="dropping"}`) == nil {
		t.Error("the alert names a caller that wastes nothing")
	}
}

func TestALossRaisesAnAlert(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t, service.Config{})
	prometheus := startPrometheus(t, server.MetricsAddr, "for: 15m", "for: 1s")
	frames, err := client.New(server.Addr)
	must(t, err)
	// The user insists on keeping every frame, with a keyframe at every other turn.
	converse(t, prometheus, frames, client.Policy(pb.CachePolicy_CACHE_POLICY_CONVERSATION_CACHED), client.RefreshAfter(1))
	const alert = `ALERTS{alertname="KernelframeCostsMoreThanJSON", alertstate="firing", model="claude-sonnet-4.6"}`
	eventually(t, alert, func() error { return prometheus.hasData(alert) })
}

// converse holds a conversation with the mock provider, and closes the client.
func converse(t *testing.T, p prometheus, frames *client.Client, options ...client.StreamOption) {
	defer frames.Close()
	mock := mockprovider.Start()
	defer mock.Close()
	conversation := frames.Conversation(options...)
	request := map[string]any{"model": "claude-sonnet-4-6", "max_tokens": 64, "messages": []any{}}
	for i, wake := range servertest.Example(t, "book")[:60] {
		request["messages"] = append(request["messages"].([]any), map[string]any{"role": "user", "content": "Go on."})
		turn, err := client.Prepare(t.Context(), conversation, wake.GetStateJson(), &request, client.Anthropic)
		must(t, err)
		body, err := json.Marshal(turn.Request)
		must(t, err)
		response, err := http.Post(mock.URL+"/messages", "application/json", bytes.NewReader(body))
		must(t, err)
		var reply map[string]any
		must(t, errors.Join(json.NewDecoder(response.Body).Decode(&reply), response.Body.Close()))
		turn.Observe(reply)
		request["messages"] = append(request["messages"].([]any), map[string]any{"role": "assistant", "content": reply["content"]})
		if i == 1 { // a counter's growth shows only from its first scrape
			eventually(t, "the first bill", func() error { return p.hasData("kernelframe_caller_billed_tokens_total") })
		}
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	output(t, command(t, "promtool", "check", "config", "prometheus/prometheus.yml"))
	output(t, command(t, "promtool", "test", "rules", "prometheus/rules_test.yml"))

	rules, tests, runbook := read(t, "prometheus/rules.yml"), read(t, "prometheus/rules_test.yml"), read(t, "../docs/runbook.md")
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1)
	if entries := strings.Count(runbook, "\n## "); len(alerts) != entries {
		t.Errorf("%d alerts, and %d entries in the runbook", len(alerts), entries)
	}
	for _, match := range alerts {
		alert := match[1]
		if !strings.Contains(runbook, "\n## "+alert+"\n") || !strings.Contains(rules, "docs/runbook.md#"+strings.ToLower(alert)+"\n") {
			t.Errorf("%s does not lead to an entry in the runbook", alert)
		}
		if !strings.Contains(tests, `ALERTS{alertname="`+alert+`", alertstate="firing"`) {
			t.Errorf("no rule test fires %s", alert)
		}
	}
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr string }
		}
	}
	must(t, json.Unmarshal([]byte(read(t, "grafana/dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$__rate_interval", "5m", "$__range", "1h", "$instance", ".*")
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}

var (
	selector = regexp.MustCompile(`[\w:]+\{[^}]*\}|\w+:\w+:\w+|kernelframe_\w+`)
	choice   = regexp.MustCompile(`(?:=~|!~|!=)"(\w+(?:\|\w+)*)"`)
)

// selectors returns the series that a query reads. A choice such as cause=~"a|b" gives one for each value,
// so that a misspelt value cannot hide behind the others.
func selectors(t *testing.T, query string) (found []string) {
	for _, whole := range selector.FindAllString(query, -1) {
		found = append(found, whole)
		for _, match := range choice.FindAllStringSubmatch(whole, -1) {
			for value := range strings.SplitSeq(match[1], "|") {
				found = append(found, strings.Replace(whole, match[0], "="+strconv.Quote(value), 1))
			}
		}
	}
	if len(found) == 0 {
		t.Errorf("found no selector in %s", query)
	}
	return found
}

type prometheus struct{ address string }

// startPrometheus runs the shipped config and rules, with another target and shorter intervals. The edits
// are pairs of old and new text in the rules.
func startPrometheus(t *testing.T, target string, edits ...string) prometheus {
	dir, p := t.TempDir(), prometheus{freeAddress(t)}
	config := strings.NewReplacer("kernelframe:9464", target, "15s", "1s").Replace(read(t, "prometheus/prometheus.yml"))
	write(t, filepath.Join(dir, "rules.yml"), strings.NewReplacer(edits...).Replace(read(t, "prometheus/rules.yml")))
	background(t, command(t, "prometheus", "--config.file", write(t, filepath.Join(dir, "prometheus.yml"), config),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", p.address))
	return p
}

func (p prometheus) get(path string, data any) error {
	response, err := http.Get("http://" + p.address + "/api/v1/" + path)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer := struct {
		Data  any
		Error string
	}{Data: data}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error == "" {
		return err
	}
	return errors.New(answer.Error)
}

func (p prometheus) hasData(query string) error {
	var data struct{ Result []struct{ Value [2]any } }
	if err := p.get("query?query="+url.QueryEscape(query), &data); err != nil {
		return err
	}
	if len(data.Result) == 0 {
		return errors.New("no series")
	}
	for _, series := range data.Result {
		if value := series.Value[1]; value == "NaN" || value == "+Inf" {
			return fmt.Errorf("a series is %s", value)
		}
	}
	return nil
}

type rule struct{ Name, Type, Query, Health, LastError string }

func (p prometheus) rules(t *testing.T) (rules []rule) {
	var data struct{ Groups []struct{ Rules []rule } }
	must(t, p.get("rules", &data))
	for _, group := range data.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("Prometheus loaded no rules")
	}
	return rules
}
