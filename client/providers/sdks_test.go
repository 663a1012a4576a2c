package providers

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv("AWS_BEARER_TOKEN_BEDROCK") // the one setting that Bedrock's client reads from the environment
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t testing.TB) *client.Client {
	frames, err := client.New(servertest.Start(t, service.Config{}).Addr, client.WithTimeout(time.Minute), client.WithLogger(slog.New(slog.DiscardHandler)))
	must(t, err)
	t.Cleanup(frames.Close)
	return frames
}

var (
	words        = mockprovider.Reply{TextTokens: 30}
	twoCalls     = mockprovider.Reply{ToolCalls: make([]mockprovider.ToolCall, 2)}
	thoughtWords = mockprovider.Reply{Thinking: new(true), TextTokens: 30}
	thoughtCalls = mockprovider.Reply{Thinking: new(true), ToolCalls: twoCalls.ToolCalls}

	redraw       = client.Policy(pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW)
	checkpointed = client.Policy(pb.CachePolicy_CACHE_POLICY_CHECKPOINTED)
)

// route is one SDK's way to one model. The providers' rules are tested on JSON, in package prompt; here it is
// the SDKs' own types that have to take each kind of edit.
type route struct {
	model   string
	options []client.FrameOption
	appends bool   // by Append, and not by Prepare
	thinks  bool   // its replies have reasoning
	caches  bool   // a turn reads the last one from the cache
	stored  string // a history to go on from, which an earlier release wrote
}

func TestEachSDKsTypesTakeTheEdits(t *testing.T) {
	frames, system := serve(t), []client.FrameOption{client.AllowSystem()}
	converse(t, frames, anthropicSDK, route{model: "claude-sonnet-4-6", thinks: true, caches: true})
	converse(t, frames, anthropicSDK, route{model: "claude-opus-5-5", options: system, thinks: true, caches: true})
	converse(t, frames, anthropicBetaSDK, route{model: "claude-opus-5-5", options: system, thinks: true, caches: true})
	converse(t, frames, chatSDK, route{model: "gpt-4o", caches: true})
	converse(t, frames, chatSDK, route{model: "gpt-5.6", caches: true})
	converse(t, frames, chatSDK, route{model: "anthropic/claude-sonnet-4.6", caches: true})
	converse(t, frames, chatSDK, route{model: "gemma-3-27b"})
	converse(t, frames, chatSDK, route{model: "glm-4.7", options: system, thinks: true})
	converse(t, frames, responsesSDK, route{model: "gpt-5.6", thinks: true, caches: true})
	converse(t, frames, responsesSDK, route{model: "gpt-5.5", thinks: true})
	converse(t, frames, geminiSDK, route{model: "gemini-3.1-pro-preview", thinks: true})
	converse(t, frames, bedrockSDK, route{model: "us.anthropic.claude-sonnet-4-6", thinks: true, caches: true})

	converse(t, frames, anthropicSDK, route{model: "claude-sonnet-4-6", appends: true})
	converse(t, frames, responsesSDK, route{model: "gpt-4o", appends: true})
	converse(t, frames, geminiSDK, route{model: "gemini-2.5-pro", appends: true})
	converse(t, frames, bedrockSDK, route{model: "us.anthropic.claude-sonnet-4-6", appends: true})
	converse(t, frames, langChainOpenAI, route{model: "gpt-4o", appends: true})
	converse(t, frames, langChainAnthropic, route{model: "claude-opus-5-5", appends: true, thinks: true})
}

func TestHistoriesOfTheLastReleaseGoOnWithTheirThinking(t *testing.T) {
	const model = "claude-opus-5-5"
	frames := serve(t)
	converse(t, frames, anthropicSDK, route{model: model, thinks: true, stored: "9192657-anthropic"})
	converse(t, frames, anthropicBetaSDK, route{model: model, thinks: true, stored: "9192657-anthropic-beta", options: []client.FrameOption{client.AllowSystem()}})
	converse(t, frames, bedrockSDK, route{model: "us.anthropic." + model, thinks: true, stored: "9192657-bedrock"})
	converse(t, frames, langChainAnthropic, route{model: model, thinks: true, stored: "9192657-langchaingo", appends: true})
}

// converse takes turns with words and with tools, under each policy. Halfway, the history goes through a database.
func converse[R, M any](t *testing.T, frames *client.Client, connect func(testing.TB, string, string) sdk[R, M], r route) {
	for policy, options := range map[string][]client.StreamOption{"default": nil, "checkpointed": {checkpointed}, "redraw": {redraw}} {
		t.Run(fmt.Sprintf("%T %s/%s", *new(M), strings.ReplaceAll(r.model, "/", " "), policy), func(t *testing.T) {
			mock, conversation := startMock(t), frames.Conversation(options...)
			agent := connect(t, mock.URL, r.model)
			history, replies := agent.messages(&agent.request), []mockprovider.Reply{words, twoCalls, words, words}
			if r.thinks {
				replies = []mockprovider.Reply{thoughtWords, thoughtCalls, thoughtWords, words}
			}
			if r.stored != "" {
				text, err := os.ReadFile("testdata/" + r.stored + ".json")
				must(t, err)
				*history = agent.load(t, text)
			}
			before, err := frames.Savings(t.Context())
			must(t, err)
			var open []call
			for i, reply := range replies {
				if i == 3 {
					*history = agent.load(t, agent.save(t, *history))
				}
				if len(open) == 0 {
					*history = append(*history, agent.say("Go on."))
				} else if _, _, _, err := place(t, conversation, &agent, r, i); !errors.Is(err, client.ErrMessages) {
					t.Fatalf("between a tool call and its result, got %v", err)
				} else {
					*history = append(*history, agent.results(open)...)
				}
				request, frame, observe, err := place(t, conversation, &agent, r, i)
				must(t, err)
				must(t, conversation.Check(*agent.messages(&request)))
				mock.Script(reply)
				answer, calls, response := agent.send(request)
				observe(response)
				*history, open = append(*history, answer...), calls
				entry := wantSound(t, latest(mock), frame.Digest)
				if r.caches && i > 0 && entry.Bill.Read == 0 {
					t.Errorf("turn %d read nothing from the cache", i)
				}
				if thoughts := strings.Count(string(entry.Body), `"signature"`); r.stored != "" && thoughts != 3+i {
					t.Errorf("turn %d sent %d blocks of thinking", i, thoughts)
				}
			}
			if after, err := frames.Savings(t.Context()); !r.appends && after.Turns != before.Turns+len(replies) {
				t.Errorf("%d turns were priced (%v)", after.Turns-before.Turns, err)
			}
		})
	}
}

func place[R, M any](t *testing.T, conversation *client.Conversation, agent *sdk[R, M], r route, state int) (_ R, _ *client.Frame, observe func(any), _ error) {
	if r.appends {
		frame, err := conversation.Append(t.Context(), stateAt(state), agent.messages(&agent.request), r.options...)
		return agent.request, frame, func(any) {}, err
	}
	turn, err := client.Prepare(t.Context(), conversation, stateAt(state), &agent.request, agent.provider, r.options...)
	if err != nil {
		return agent.request, nil, nil, err
	}
	return turn.Request, turn.Frame, turn.Observe, nil
}

func (s sdk[R, M]) save(t *testing.T, history []M) []byte {
	text, err := json.Marshal(each(history, func(message M) any {
		if s.encode != nil {
			return s.encode(message)
		}
		return message
	}))
	must(t, err)
	return text
}

func (s sdk[R, M]) load(t *testing.T, text []byte) []M {
	var saved []json.RawMessage
	must(t, json.Unmarshal(text, &saved))
	return each(saved, func(text json.RawMessage) (message M) {
		if s.decode != nil {
			return s.decode(text)
		}
		must(t, json.Unmarshal(text, &message))
		return message
	})
}
