package gateway_test

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/prompt"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

// billed adds up one form of the bill, for all callers and models.
func billed(server *servertest.Process, form string) (total float64) {
	_, page := server.Get("/metrics")
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "kernelframe_caller_billed_tokens_total") && strings.Contains(line, `form="`+form+`"`) {
			total += server.Metric(strings.Fields(line)[0])
		}
	}
	return total
}

func TestToolLoopsOnEachAPI(t *testing.T) {
	mock := startMock(t)
	server := start(t, mock.URL)
	for i, c := range []struct {
		provider prompt.Provider
		model    string
		binds    bool
	}{
		{prompt.Anthropic, binding, true}, {prompt.Anthropic, "claude-sonnet-4-6", false}, {prompt.OpenAIChat, binding, true},
		{prompt.OpenAIChat, "gpt-5.2", false}, {prompt.OpenAIResponses, "gpt-5.6", false}, {prompt.Gemini, "gemini-3.1-pro-preview", false},
		{prompt.Bedrock, "us.anthropic." + binding + "-v1:0", true},
	} {
		for _, streams := range []bool{false, true} {
			t.Run(fmt.Sprint(i, c.provider, streams), func(t *testing.T) {
				a, twin := newAgent(t, server, mock, c.provider, c.model), mock.Session(t.Name()+"-twin")
				before, cost := billed(server, "billed"), 0.0
				for n := range 8 {
					a.call(stateOf(n), streams)
					// A twin gives the same reply whole, which saves putting each provider's events together.
					path, _ := a.request("", false)
					entry := a.session.Last()
					_, whole := send(http.MethodPost, twin.URL+path, strings.Replace(string(entry.Body), `"stream":true`, `"stream":false`, 1))
					a.answer(whole)
					if cost += entry.Bill.Cost; c.binds {
						a.expect(entry, n+1, n)
					}
					if entry.DroppedReasoning > 0 || n > 0 && len(entry.Frames) < 2 || strings.Contains(string(entry.Body), "kernel_state") {
						t.Fatalf("turn %d lost reasoning, had no delta, or kept its tag: %s", n, entry.Body)
					}
				}
				if got := billed(server, "billed") - before; math.Abs(got/cost-1) > 0.001 {
					t.Errorf("the metrics say %.0f, and the provider billed %.0f", got, cost)
				}
			})
		}
	}
}

func TestFramesBelongToTheRequestsThatGoOnFromThem(t *testing.T) {
	mock := startMock(t)
	server := start(t, mock.URL)
	run := func(name string, test func(a *agent)) {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, server, mock, prompt.Anthropic, binding)
			a.turn(0)
			a.turn(1)
			test(a)
		})
	}
	run("retry", func(a *agent) {
		a.session.Script(mockprovider.Reply{Status: http.StatusServiceUnavailable})
		if status, _ := a.post(stateOf(77), false); status != http.StatusServiceUnavailable {
			a.t.Fatal(status)
		}
		a.expect(a.turn(2), 3, 2)
		a.expect(a.turn(3), 4, 3)
	})
	run("best-of-two", func(a *agent) {
		b := a.fork()
		a.turn(2)
		b.turn(20)
		for n := 3; n < 6; n++ {
			a.expect(a.turn(n), n+1, n)
			b.expect(b.turn(10*n), n+1, n)
		}
	})
	run("edit", func(a *agent) {
		a.turn(2)
		a.messages = a.messages[:4]
		a.expect(a.say("No, the walruses.").turn(3), 3, 2)
	})
	run("summary", func(a *agent) {
		a.turn(2)
		tail := a.messages[5:]
		a.messages = nil
		a.say("So far: penguins.").messages = append(a.messages, tail...)
		a.expect(a.turn(3), 1, 0)
		a.expect(a.turn(4), 2, 1)
	})
	run("again-from-the-start", func(a *agent) {
		a.messages = a.messages[:1]
		for n := range 3 {
			a.expect(a.turn(50+n), n+1, n)
		}
	})
	run("markers-move", func(a *agent) {
		a.messages[0] = object{"role": "user", "content": []any{object{"type": "text", "text": question, "cache_control": object{"type": "ephemeral"}}}}
		a.expect(a.turn(2), 3, 2)
	})
	run("made-without-us", func(a *agent) {
		b := a.fork()
		b.messages = b.messages[:1]
		path, body := b.request(rules, false)
		_, reply := send(http.MethodPost, a.session.URL+path, body)
		b.answer(reply)
		if got := thoughts(b.turn(2)); got != 0 {
			a.t.Errorf("%d thoughts were kept", got)
		}
		if got := thoughts(b.turn(3)); got != 1 {
			a.t.Errorf("%d thoughts were kept", got)
		}
	})
	run("deleted", func(a *agent) {
		if status, _ := send(http.MethodDelete, "http://"+server.HTTPAddr+"/v1/threads/up/"+a.thread, ""); status != http.StatusNoContent {
			a.t.Fatal(status)
		}
		for n := range 3 {
			a.expect(a.turn(2+n), n+1, n)
		}
	})
	run("redact-added", func(a *agent) {
		for n := range 2 {
			tag := fmt.Sprintf(`<kernel_state thread=%q options='{"redact":["note7"]}'>%s</kernel_state>`, a.thread, stateOf(2+n))
			path, body := a.request(strings.Repeat(rules, 300)+tag, false)
			_, reply := send(http.MethodPost, a.url(path), body)
			if a.expect(a.session.Last(), n+1, n); strings.Contains(string(a.session.Last().Body), "ship 7 ") {
				a.t.Fatal("an earlier frame shows what is now hidden")
			}
			a.answer(reply)
		}
	})
	run("other-token", func(a *agent) {
		a.headers = []string{"Authorization", "Bearer another"}
		a.expect(a.turn(2), 1, 0)
	})
	run("other-thread", func(a *agent) {
		a.thread += "2"
		a.expect(a.turn(2), 1, 0)
	})
	run("other-key", func(a *agent) {
		a.headers = []string{"X-Api-Key", "another"}
		a.expect(a.turn(2), 1, 0)
	})
}

func TestAThreadMovesToAModelThatBinds(t *testing.T) {
	mock := startMock(t)
	a := newAgent(t, start(t, mock.URL), mock, prompt.Anthropic, "claude-sonnet-4-6")
	a.fields = object{"thinking": object{"type": "enabled", "budget_tokens": 1024}, "max_tokens": 2000}
	for n := range 8 {
		a.turn(n)
	}
	short := a.fork()
	short.messages = short.messages[:1]
	short.turn(0) // another branch, which shares the plan's memory
	a.model = binding
	for n := range 2 {
		if got := thoughts(a.turn(8 + n)); got != n {
			t.Errorf("%d thoughts were kept", got)
		}
	}
}

func TestATagMayMoveWithTheEndOfTheMessages(t *testing.T) {
	mock := startMock(t)
	server := start(t, mock.URL)
	for fromEnd := range 2 {
		a := newAgent(t, server, mock, prompt.OpenAIChat, "gpt-5.2")
		a.thread, a.fields = fmt.Sprint(fromEnd), object{"tools": nil}
		for n := range 4 {
			b := a.fork()
			b.messages = slices.Insert(b.messages, len(b.messages)-fromEnd, any(object{"role": "developer", "content": "Now: " + tagged(a.thread, stateOf(n))}))
			path, body := b.request(strings.Repeat(rules, 300), false)
			_, reply := send(http.MethodPost, a.url(path), body)
			sent := fromJSON(string(a.session.Last().Body))["messages"].([]any)
			if a.expectState(stateOf(n)); n > 1 && len(a.session.Last().Frames) < 2 || n > 0 && dig(sent[len(sent)-1-fromEnd], "content") != "Now: " {
				t.Fatalf("turn %d has no delta, or its message has moved: %s", n, toJSON(sent[1:]))
			}
			a.answer(reply)
		}
	}
}

func TestAHostThatMayCutTheHistoryGetsKeyframes(t *testing.T) {
	server := start(t, serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(must(io.ReadAll(r.Body))) }))
	for name, value := range (object{"transforms": []any{"middle-out"}, "truncate_prompt_tokens": 4000}) {
		a := newAgent(t, server, startMock(t), prompt.OpenAIChat, "gpt-5.2")
		a.thread, a.fields = name, object{name: value}
		for n := range 2 {
			if _, sent := a.post(stateOf(n), false); strings.Count(sent, "ship 7 ") != 1 || strings.Contains(sent, `"KERNEL DELTA`) {
				t.Errorf("%s: %s", name, sent)
			}
			a.answer(`{"choices":[{"message":{"role":"assistant","content":"Noted."}}]}`)
		}
	}
}

// billOf plays 40 turns. Each is changed for its one request, by a function that returns what ends the system prompt.
func billOf(a *agent, change func(b *agent, n int) string) (cost float64) {
	a.fields = object{"tools": nil}
	for n := range 40 {
		b := a.fork()
		end := change(b, n)
		path, body := b.request(strings.Repeat(rules, 400)+end+tagged(a.thread, stateOf(n)), false)
		a.session.Script(mockprovider.Reply{TextTokens: 300})
		_, reply := send(http.MethodPost, a.url(path), body)
		a.expectState(stateOf(n))
		a.answer(reply)
		cost += a.session.Last().Bill.Cost
	}
	return cost
}

func TestARequestThatChangesAtEachTurn(t *testing.T) {
	mock := startMock(t)
	server := start(t, mock.URL)
	for provider, model := range map[prompt.Provider]string{prompt.Anthropic: "claude-sonnet-4-6", prompt.OpenAIChat: "gpt-5.6"} {
		t.Run("question-"+model, func(t *testing.T) {
			a, before := newAgent(t, server, mock, provider, model), billed(server, "baseline")
			cost := billOf(a, func(b *agent, n int) string {
				b.messages[len(b.messages)-1].(object)["content"] = fmt.Sprint("Search result ", n, ". ", question)
				return ""
			})
			if bill := a.session.Last().Bill; bill.Read < bill.Input*3/4 {
				t.Errorf("the history is not read from the cache: %+v", bill)
			}
			if ratio := cost / (billed(server, "baseline") - before); ratio > 1.06 {
				t.Errorf("the bill is %.3f of JSON's", ratio)
			}
		})
		t.Run("system-"+model, func(t *testing.T) {
			before := billed(server, "baseline")
			cost := billOf(newAgent(t, server, mock, provider, model), func(_ *agent, n int) string { return fmt.Sprint("It is minute ", n) })
			if ratio := cost / (billed(server, "baseline") - before); ratio > 1.03 {
				t.Errorf("the bill is %.3f of JSON's", ratio)
			}
		})
	}
}

func TestAJoinedFrameComesBackWhereverTheCallersMarkerHasGone(t *testing.T) {
	mock := startMock(t)
	a := newAgent(t, start(t, mock.URL), mock, prompt.Bedrock, "us.anthropic."+binding+"-v1:0")
	for n := range 4 {
		last := a.messages[len(a.messages)-1].(object)
		plain := last["content"].([]any)
		last["content"] = append(plain, object{"cachePoint": object{"type": "default"}})
		a.expect(a.turn(n), n+1, n)
		last["content"] = plain
	}
}

func TestTwentyMegabytesOfImagesPass(t *testing.T) {
	mock := startMock(t)
	a := newAgent(t, start(t, mock.URL), mock, prompt.Anthropic, binding)
	image := object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": strings.Repeat("iVBO", 1<<20)}}
	a.messages = []any{object{"role": "user", "content": append(slices.Repeat([]any{image}, 5), object{"type": "text", "text": question})}}
	for n := range 2 {
		a.expect(a.turn(n), n+1, n)
	}
}

func TestAPrefillStaysLast(t *testing.T) {
	mock := startMock(t)
	a := newAgent(t, start(t, mock.URL), mock, prompt.Anthropic, "claude-haiku-4-5")
	a.fields = object{"tools": nil}
	for n := range 3 {
		a.messages = append(a.messages, object{"role": "assistant", "content": "Well,"})
		reply := a.call(stateOf(n), false)
		sent := fromJSON(string(a.session.Last().Body))["messages"].([]any)
		if toJSON(sent[len(sent)-1]) != `{"content":"Well,","role":"assistant"}` || n > 0 && len(a.session.Last().Frames) < 2 {
			t.Fatal(toJSON(sent))
		}
		a.messages = a.messages[:len(a.messages)-1]
		a.answer(reply)
	}
}

func TestDeltasFollowTheIDsOfResponses(t *testing.T) {
	mock := startMock(t)
	a := newAgent(t, start(t, mock.URL), mock, prompt.OpenAIResponses, "gpt-5.5")
	a.fields = object{"input": question, "tools": nil}
	var ids []any
	for n := range 4 {
		ids = append(ids, fromJSON(a.call(stateOf(n), false))["id"])
		if a.fields["previous_response_id"] = ids[n]; n > 0 && !strings.HasPrefix(a.session.Last().Frames[n], "KERNEL DELTA") {
			t.Fatal(a.session.Last().Frames)
		}
	}
	a.fields["previous_response_id"] = ids[1]
	a.call(stateOf(9), false)
}

func TestAnthropicsThreadTakesItsStateFromTheField(t *testing.T) {
	mock := startMock(t)
	a := newAgent(t, start(t, mock.URL), mock, prompt.Anthropic, binding)
	a.fields = object{"thread": object{"type": "create"}, "tools": nil}
	for n := range 3 {
		a.fields["kernelframe"] = object{"thread": "t", "state": fromJSON(stateOf(n))}
		path, body := a.request(rules, false)
		_, reply := send(http.MethodPost, a.url(path), body, "Anthropic-Beta", "message-threads-2026-08-12")
		if a.expectState(stateOf(n)); n > 0 && !strings.HasPrefix(a.session.Last().Frames[n], "KERNEL DELTA") {
			t.Fatal(a.session.Last().Frames)
		}
		a.fields["thread"], a.fields["system"] = object{"type": "continue", "previous_message_id": fromJSON(reply)["id"]}, nil
	}
}

func TestAFrameThatNeedsABetaGetsIt(t *testing.T) {
	mock := startMock(t)
	a := newAgent(t, start(t, mock.URL), mock, prompt.Anthropic, binding)
	for n := range 6 {
		a.fields = object{"kernelframe": object{"thread": "t", "state": fromJSON(stateOf(n)),
			"placing": object{"allow_system": true}, "options": object{"policy": "CACHE_POLICY_STATELESS_REDRAW"}}}
		path, body := a.request(rules, false)
		_, reply := send(http.MethodPost, a.url(path), body, "Anthropic-Beta", "mine")
		if a.expectState(stateOf(n)); a.session.Last().Betas != "mine,"+prompt.ClearAtBeta || thoughts(a.session.Last()) != n {
			t.Fatal(a.session.Last().Betas, thoughts(a.session.Last()))
		}
		a.answer(reply)
	}
}

func TestForksOfOneThreadRunAtOnce(t *testing.T) {
	mock, redis := startMock(t), startRedis(t)
	for name, store := range map[string]string{"disk": t.TempDir(), "redis": redis.url} {
		t.Run(name, func(t *testing.T) {
			server := start(t, mock.URL, "--store="+store)
			for fork := range 4 {
				t.Run(fmt.Sprint(fork), func(t *testing.T) {
					t.Parallel()
					a := newAgent(t, server, mock, prompt.Anthropic, binding)
					a.thread = "shared"
					for n := range 10 {
						a.expect(a.turn(100*fork+n), n+1, n)
					}
				})
			}
		})
	}
}

// Requests alternate between two replicas, while anything that may happen to a thread does.
func TestReplicasOnRedis(t *testing.T) {
	mock, redis := startMock(t), startRedis(t)
	cutOff := make(chan func(), 1)
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case kill := <-cutOff:
			w.Header().Set("Content-Type", "text/event-stream")
			mock.ServeHTTP(&firstEvents{w, kill, 4}, r)
		default:
			mock.ServeHTTP(w, r)
		}
	})
	replica := func() *servertest.Process { return start(t, upstream, "--store="+redis.url) }
	replicas := []*servertest.Process{replica(), replica()}
	agents, random := []*agent{newAgent(t, replicas[0], mock, prompt.Anthropic, binding)}, rand.New(rand.NewPCG(1, 2))
	kept := map[*agent]int{} // the thoughts that its next request should have
	for n := range 90 {
		a := agents[random.IntN(len(agents))]
		a.via = replicas[n%2]
		switch {
		case n == 30:
			cutOff <- func() { _ = a.via.Kill() }
			path, body := a.request(strings.Repeat(rules, 300)+tagged(a.thread, stateOf(-1)), true)
			if response, err := client.Post(a.url(path)+"?key="+providerKey, "", strings.NewReader(body)); err == nil {
				_ = response.Body.Close()
			}
			a.via.ExitCode()
			a.via, replicas[n%2] = replicas[1-n%2], replica()
		case n == 60:
			redis.stop()
			sent := len(a.session.Log())
			if status, body := a.post(stateOf(-1), false); status != http.StatusServiceUnavailable || len(a.session.Log()) != sent {
				t.Fatalf("with no store: %d %s", status, body)
			}
			redis.start()
			clear(kept)
		case n%7 == 3: // a reply that is thrown away
			a.fork().turn(-n)
		case n%11 == 5:
			agents = append(agents, a.fork())
			kept[agents[len(agents)-1]] = kept[a]
		case n%13 == 8 && kept[a] > 0: // an edit of the last question or result
			edited := strings.NewReplacer(question, "And the seals?", `"7"`, `"8"`).Replace(toJSON(a.messages[len(a.messages)-1]))
			a.fork().turn(-n)
			a.messages[len(a.messages)-1] = fromJSON(edited)
		}
		a.expect(a.turn(n), kept[a]+1, kept[a])
		kept[a]++
	}
	key := redis.do("RANDOMKEY")
	if ttl := must(time.ParseDuration(redis.do("TTL", key) + "s")); ttl.Hours() < 167 {
		t.Errorf("the thread expires in %v", ttl)
	}
	expectNoSecrets(t, key+redis.do("GET", key), "TestReplicas")
}

// firstEvents passes on some writes, and then calls then.
type firstEvents struct {
	http.ResponseWriter
	then  func()
	count int
}

func (f *firstEvents) Write(event []byte) (int, error) {
	n, err := f.ResponseWriter.Write(event)
	_ = http.NewResponseController(f.ResponseWriter).Flush()
	if f.count--; f.count == 0 {
		f.then()
	}
	return n, err
}

func TestShadowModeChangesNothingAndForetellsTheBill(t *testing.T) {
	mock, store := startMock(t), "--store="+t.TempDir()
	live, shadow := start(t, mock.URL, store), start(t, mock.URL, store, "--shadow")
	a, b := newAgent(t, live, mock, prompt.Anthropic, "claude-sonnet-4-6"), newAgent(t, shadow, mock, prompt.Anthropic, "claude-sonnet-4-6")
	b.session = mock.Session("shadow")
	cost := 0.0
	for n := range 20 {
		a.turn(n)
		path, body := b.request(strings.Repeat(rules, 300)+tagged(b.thread, stateOf(n)), false)
		_, reply := send(http.MethodPost, b.url(path), body)
		if b.answer(reply); string(b.session.Last().Body) != body {
			t.Fatalf("the request became %s", b.session.Last().Body)
		}
		cost += b.session.Last().Bill.Cost
	}
	if got, off := billed(shadow, "shadow_billed"), (billed(shadow, "shadow_foretold")-billed(live, "billed"))/cost; got != cost || math.Abs(off) > 0.05 {
		t.Errorf("it says %.0f was billed of %.0f, and its saving is out by %.1f points", got, cost, 100*off)
	}
	before := billed(shadow, "shadow_foretold")
	send(http.MethodPost, b.url("/v1/chat/completions"), chat(tagged("tiny", "{}")))
	if billed(shadow, "shadow_foretold") < before+300 {
		t.Error("a turn that frames would make dearer, by their legend, is not counted")
	}
	path, body := b.request(`<kernel_state thread="t">{oops`, false)
	if status, _ := send(http.MethodPost, b.url(path), body); status != http.StatusOK {
		t.Errorf("a bad tag got %d", status)
	}
	b.fields = object{"kernelframe": object{"thread": "t", "state": object{}}}
	path, body = b.request(rules, false)
	if status, _ := send(http.MethodPost, b.url(path), body); status != http.StatusBadRequest {
		t.Errorf("a state that the model would not see got %d", status)
	}
}
