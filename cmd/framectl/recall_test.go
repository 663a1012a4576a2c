package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kernelframe/kernelframe/testing/servertest"
)

// A trace whose every field is a section, so that a test can read its frames with one expression.
func flatTrace(t *testing.T) string {
	var states strings.Builder
	for wake := range 80 {
		state := map[string]int{}
		for field := range 60 {
			state[fmt.Sprint("f", field)] = 1000*field + (wake+field)/(1+field*2)
		}
		line, _ := json.Marshal(state)
		fmt.Fprintf(&states, "%s\n", line)
	}
	return servertest.File(t, states.String())
}

// answer reads a prompt's text, and gives the latest value of each field that it asks for.
func answer(prompt string) (reply string) {
	latest := map[string]string{}
	for _, cell := range regexp.MustCompile(`(f\d+)[= ](\d+)`).FindAllStringSubmatch(prompt, -1) {
		latest[cell[1]] = cell[2]
	}
	for _, question := range regexp.MustCompile(`(?m)^(\d+)\. (f\d+)$`).FindAllStringSubmatch(prompt, -1) {
		reply += question[1] + ". " + latest[question[2]] + "\n"
	}
	return reply
}

func TestExportAndGrade(t *testing.T) {
	trace, dir := flatTrace(t), filepath.Join(t.TempDir(), "quiz")
	framectl(t, "", "recall", trace).expect(t, 0, "No model was asked")
	framectl(t, "", "recall", trace, "--export", dir).expect(t, 0, "prompts an arm")
	framectl(t, "", "recall", trace, "--export", dir).expect(t, 1, "is not empty")

	var perfect, stale string
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		prompt := string(content)
		tag := prompt[strings.LastIndex(prompt, "ANSWERS"):]
		perfect += tag + answer(prompt)
		stale += tag + answer(regexp.MustCompile(`KERNEL DELTA \(.*\n(.+\n)*`).ReplaceAllString(prompt, ""))
	}
	framectl(t, perfect, "recall", trace, "--grade", "-").expect(t, 0, "compact, k up to 30: pass")
	framectl(t, stale, "recall", trace, "--grade", "-", "--mistakes").expect(t, 2, "compact, k up to 3:  FAIL", "(stale)")
	framectl(t, perfect, "recall", trace, "--grade", "-", "--seed", "2").expect(t, 1, "is not a prompt of this quiz")
	two := filepath.Join(t.TempDir(), "two")
	framectl(t, "", "recall", trace, "--arms", "compact,full", "--export", two).expect(t, 0, "3 prompts an arm")
	var replies string
	files, _ = filepath.Glob(filepath.Join(two, "*", "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		replies += string(content[bytes.LastIndex(content, []byte("ANSWERS")):]) + answer(string(content))
	}
	if len(files) != 6 {
		t.Errorf("two arms gave %q", files)
	}
	framectl(t, replies, "recall", trace, "--arms", "full,compact", "--grade", "-").expect(t, 0, "compact, k up to 30: pass")
	framectl(t, "", "recall", trace, "--arms", "compact").expect(t, 1, "--arms needs full")
	framectl(t, "", "recall", trace, "--arms", "full,tiny").expect(t, 80, `but got "tiny"`)
	framectl(t, `{}`, "recall", "-").expect(t, 1, "nothing to ask about")
}

type fakeModel struct {
	sync.Mutex
	*httptest.Server
	prompts []string
	headers string
	refuse  func(http.ResponseWriter)
}

func serveModel(t *testing.T, refuse func(http.ResponseWriter)) *fakeModel {
	m := &fakeModel{refuse: refuse}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Temperature *float64
			Messages    []struct{ Role, Content string }
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || r.URL.Path != "/v1/chat/completions" ||
			request.Messages[0].Role != "system" || request.Temperature == nil {
			t.Errorf("%s: %+v, %v", r.URL, request, err)
		}
		prompt := ""
		for _, message := range request.Messages {
			prompt += message.Content
		}
		m.Lock()
		defer m.Unlock()
		m.prompts, m.headers = append(m.prompts, prompt), fmt.Sprint(m.headers, r.Header)
		if w.Header().Set("Content-Type", "application/json"); m.refuse != nil {
			m.refuse(w)
			return
		}
		content, _ := json.Marshal(answer(prompt))
		_, _ = fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":%s}}]}`, content)
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *fakeModel) seen() (prompts []string, headers string) {
	m.Lock()
	defer m.Unlock()
	return slices.Clone(m.prompts), m.headers
}

func (m *fakeModel) ask(t *testing.T, trace, saved string, args ...string) outcome {
	return framectl(t, "", append([]string{"recall", trace, "--endpoint", m.URL + "/v1", "--model", "m", "--answers", saved, "--params", `{"temperature":0}`}, args...)...)
}

func TestARunIsCappedAndResumes(t *testing.T) {
	elsewhere := serveModel(t, nil)
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("OPENAI_BASE_URL", elsewhere.URL)
	model, trace, saved := serveModel(t, nil), flatTrace(t), servertest.File(t, "")

	model.ask(t, trace, saved, "--max-calls", "2").expect(t, 3, "Stopped at --max-calls", "inconclusive")
	if prompts, _ := model.seen(); len(prompts) != 2 {
		t.Errorf("%d calls under a cap of 2", len(prompts))
	}
	content, _ := os.ReadFile(saved)
	saved = servertest.File(t, string(content)+`{"prompt":"compact-01`)
	model.ask(t, trace, saved).expect(t, 0, "\n2 of ", "compact, k up to 30: pass")
	model.ask(t, trace, saved).expect(t, 0, "compact, k up to 30: pass")
	framectl(t, "", "recall", trace, "--grade", saved).expect(t, 0, "compact, k up to 30: pass")
	model.ask(t, trace, saved, "--model", "other").expect(t, 1, `has replies from "m"`)
	model.ask(t, trace, trace).expect(t, 1, "something other than saved replies")

	prompts, headers := model.seen()
	if distinct := slices.Compact(slices.Sorted(slices.Values(prompts))); len(distinct) != len(prompts) {
		t.Errorf("%d calls for %d prompts", len(prompts), len(distinct))
	}
	if strays, _ := elsewhere.seen(); strays != nil || strings.Contains(headers, "ambient") {
		t.Errorf("the environment was used: %d calls elsewhere, and %s", len(strays), headers)
	}
}

func TestAnEndpointThatRefuses(t *testing.T) {
	t.Setenv("MY_KEY", "s3cret")
	trace, saved := flatTrace(t), servertest.File(t, "")
	busy := serveModel(t, func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = fmt.Fprint(w, `{"error":{"message":"s3cret is over its quota"}}`)
	})
	busy.ask(t, trace, saved, "--max-calls", "2", "--api-key-env", "MY_KEY").expect(t, 1, `429 Too Many Requests: "[the key] is over its quota"`)
	if prompts, headers := busy.seen(); len(prompts) != 2 || !strings.Contains(headers, "Bearer s3cret") {
		t.Errorf("%d calls under a cap of 2, with %s", len(prompts), headers)
	}

	elsewhere := serveModel(t, nil)
	serveModel(t, func(w http.ResponseWriter) {
		w.Header().Set("Location", elsewhere.URL+"/v1/chat/completions")
		w.WriteHeader(http.StatusTemporaryRedirect)
	}).ask(t, trace, saved).expect(t, 1, "307")
	if strays, _ := elsewhere.seen(); strays != nil {
		t.Error("a redirect was followed")
	}
}
