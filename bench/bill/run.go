package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/kernelframe/kernelframe"
	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

// run is one conversation with the mock.
type run struct {
	condition
	api
	mock    *mockprovider.Server
	session *mockprovider.Session
	now     time.Time
	cost    float64
}

func newRun(c condition, a api) *run {
	r := &run{condition: c, api: a, mock: mockprovider.New(), now: time.Unix(1_800_000_000, 0)}
	r.session = r.mock.Session("run")
	r.session.Configure(mockprovider.Settings{SharedSystem: true, NoCache: c.noCache, LeanLog: true})
	return r
}

func (r *run) post(request []byte) []byte {
	r.session.Script(mockprovider.Reply{TextTokens: cmp.Or(r.replyTokens, 300), Thinking: &r.appends})
	recorder := httptest.NewRecorder()
	r.mock.ServeHTTP(recorder, httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/run"+r.path(), bytes.NewReader(request)))
	if recorder.Code != http.StatusOK {
		panic(fmt.Sprintf("%s, %s: %s", r.name, r.model, recorder.Body))
	}
	r.cost += r.session.Last().Bill.Cost
	return recorder.Body.Bytes()
}

// check stops the benchmark unless the last request showed the state, and kept its reasoning.
func (r *run) check(state string) {
	want := must((&kernelframe.Session{}).Next(context.Background(), kernelframe.Wake{State: state})).Digest
	if entry := r.session.Last(); entry.Digest != want || entry.DroppedReasoning > 0 {
		panic(fmt.Sprintf("%s, %s: a request did not show its state, or lost reasoning: %s", r.name, r.model, entry.KernelError))
	}
}

// play returns the bill of the whole conversation. take sends the history, which ends in the question.
func (r *run) play(states []string, take func(state string, history []any, previous string) (response []byte, kept []any)) float64 {
	var history []any
	var ends []int // of each turn in the history
	previous := ""
	for i, state := range states {
		gap := 10 * time.Second
		if i >= r.gap.from && i < r.gap.to && i%r.gap.every == 0 {
			gap = r.gap.lasts
		}
		r.session.Advance(gap)
		if r.now = r.now.Add(gap); i%50 == 0 && !r.neverEmptied {
			history, ends, previous = nil, nil, ""
		}
		question := fmt.Sprintf("Turn %d.", i) + strings.Repeat(" word", r.questionWords)
		response, kept := take(state, append(history, r.user(question, nil)), previous)
		id, reply := r.reply(response)
		if history, ends = append(kept, reply...), append(ends, len(kept)+len(reply)-len(history)); r.chains {
			history, previous = nil, id
		} else if r.window > 0 && len(ends) > r.window {
			history, ends = history[ends[0]:], ends[1:]
		}
	}
	return r.cost
}

// byHand returns the bill with the best way of marking, with the states as JSON or with none.
func byHand(c condition, a api, states []string, withJSON bool) float64 {
	best := math.Inf(1)
	for _, marker := range markings[a.marker] {
		r, onSystem := newRun(c, a), marker
		if marker == nil {
			onSystem = markings[a.marker][0]
		}
		best = min(best, r.play(states, func(state string, history []any, previous string) ([]byte, []any) {
			text := a.user("The current state is this JSON:\n"+state, nil)
			if withJSON && a.appends {
				history = append(history, text)
			}
			sent := slices.Clone(history)
			for i, marked := len(sent)-1, 0; i >= 0 && marked < 2 && marker != nil; i-- { // this request's end, and the last one's
				if m, _ := sent[i].(object); m["role"] == "user" && (i == len(sent)-1 || sent[i+1].(object)["role"] == "assistant") {
					sent[i], marked = a.user(m["content"].(string), marker), marked+1
				}
			}
			if withJSON && !a.appends {
				sent = append(sent, text)
			}
			return r.post(a.request(append(a.start(onSystem), sent...), onSystem, previous)), history
		}))
	}
	return best
}

// withPrepare returns the bill with no option set, and what the product says of it.
func withPrepare(c condition, a api, states []string) (cost float64, said prompt.Savings) {
	r, conversation := newRun(c, a), &prompt.Conversation{}
	return r.play(states, func(state string, history []any, previous string) ([]byte, []any) {
		if c.forgets {
			conversation = &prompt.Conversation{}
		}
		start := a.start(nil)
		request := a.request(append(start, history...), nil, previous)
		call := prompt.Call{Wake: kernelframe.Wake{State: state}, Provider: a.provider, Request: request, Time: r.now}
		call.Model = a.model // Gemini's request does not name it
		prepared := must(conversation.Prepare(context.Background(), call))
		send, keep, err := prepared.Apply(request)
		response := r.post(must(send, err))
		r.check(state)
		said.Add(conversation.Observe(response))
		var kept []any
		must(0, json.Unmarshal(keep, &kept))
		return response, kept[len(start):]
	}), said
}
