package providers

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/mockprovider"
	"github.com/kernelframe/kernelframe/internal/testing/servertest"
	"github.com/kernelframe/kernelframe/service"
)

// The grid runs each route in each scenario, through the real SDK to the strict mock. exampleRow is one more route.

// action is what happens before a call of the model. The tools that it last called get their results first.
type action string

const (
	wake          action = "wake" // nothing but a change of state
	say           action = "say"
	approve       action = "approve"        // the calls wait for the user, who allows the first and denies the rest
	approveHosted action = "approve hosted" // the provider asks before it calls an MCP server, if it can
	regenerate    action = "regenerate"
	summarise     action = "summarise"
)

type step struct {
	do    action
	reply mockprovider.Reply
}

var (
	words        = mockprovider.Reply{TextTokens: 30}
	twoCalls     = mockprovider.Reply{ToolCalls: make([]mockprovider.ToolCall, 2)}
	manyCalls    = mockprovider.Reply{ToolCalls: make([]mockprovider.ToolCall, 12)} // more blocks than a cache marker looks back over
	thoughtWords = mockprovider.Reply{Thinking: new(true), TextTokens: 30}
	thoughtCalls = mockprovider.Reply{Thinking: new(true), ToolCalls: twoCalls.ToolCalls}
	search       = mockprovider.Reply{ServerTool: "done"}
	openSearch   = mockprovider.Reply{ServerTool: "pending"}
	pausedSearch = mockprovider.Reply{ServerTool: "paused"}
)

const (
	serverTools = "server tools"
	thinking    = "thinking"
	newProcess  = "a new process for each turn"
)

var scenarios = []struct {
	name  string
	steps []step
}{
	{"chat turns", []step{{say, words}, {wake, words}, {say, words}}},
	{"parallel tools", []step{{say, twoCalls}, {wake, manyCalls}, {wake, words}, {say, words}}},
	{serverTools, []step{{say, search}, {wake, openSearch}, {wake, pausedSearch}, {wake, words}, {wake, words}}},
	{"approvals", []step{{say, twoCalls}, {approve, words}, {approveHosted, words}}},
	{thinking, []step{{say, thoughtWords}, {wake, thoughtCalls}, {wake, thoughtWords}, {say, words}}},
	{"regenerate", []step{{say, words}, {say, words}, {regenerate, words}, {wake, words}}},
	{"summaries", []step{{say, words}, {summarise, words}, {wake, words}}},
	{newProcess, []step{{say, twoCalls}, {approve, words}, {wake, words}}},
}

// route is one way to a model.
type route struct {
	name    string
	connect func(t testing.TB, url, model string) agent
	model   string

	appends        bool // by Append with no provider and no model, and not by Prepare
	allowSystem    bool
	caches         bool
	noPlaceInLoops bool              // user text after a tool result is refused, or may erase reasoning
	cannot         map[string]string // the scenarios that cannot exist, and why
}

var (
	chatAPI    = map[string]string{serverTools: "Chat Completions has no message for a server tool"}
	plainChat  = map[string]string{serverTools: chatAPI[serverTools], thinking: "the model returns no reasoning on this API"}
	noBuiltIns = "langchaingo has no part for a server tool"
)

var routes = []route{
	{name: "anthropic", connect: by(anthropicSDK), model: "claude-sonnet-4-6", caches: true},
	{name: "anthropic", connect: by(anthropicSDK), model: "claude-opus-5-5", allowSystem: true, caches: true},
	{name: "anthropic beta", connect: by(anthropicBetaSDK), model: "claude-fable-5-1", allowSystem: true, caches: true},
	{name: "openai-chat", connect: by(chatSDK), model: "gpt-5.6", caches: true, cannot: plainChat},
	{name: "openai-chat", connect: by(chatSDK), model: "gemma-3-27b", cannot: plainChat},
	{name: "openai-chat", connect: by(chatSDK), model: "mistral-large-2411", noPlaceInLoops: true, cannot: plainChat},
	{name: "openai-chat", connect: by(chatSDK), model: "Qwen/Qwen3-32B", noPlaceInLoops: true, cannot: chatAPI},
	{name: "openai-chat", connect: by(chatSDK), model: "glm-4.7", allowSystem: true, cannot: chatAPI},
	{name: "openai-responses", connect: by(responsesSDK), model: "gpt-5.6", caches: true},
	{name: "openai-responses", connect: by(responsesSDK), model: "gpt-5.2", noPlaceInLoops: true},
	{name: "openai-responses", connect: by(responsesSDK), model: "gpt-5.1", allowSystem: true},
	{name: "gemini", connect: by(geminiSDK), model: "gemini-3-pro"},
	{name: "bedrock", connect: by(bedrockSDK), model: "us.anthropic.claude-sonnet-4-6", caches: true},
	{name: "bedrock", connect: by(bedrockSDK), model: "us.anthropic.claude-opus-5-5", caches: true},
	{name: "bedrock", connect: by(bedrockSDK), model: "meta.llama3-3-70b-instruct-v1:0", noPlaceInLoops: true,
		cannot: map[string]string{serverTools: "Llama has no server tools", thinking: "Llama 3.3 does not reason"}},

	{name: "append genai", connect: by(geminiSDK), model: "gemini-3-pro", appends: true},
	{name: "append langchaingo", connect: by(langChainOpenAI), model: "gpt-4o", appends: true,
		cannot: map[string]string{serverTools: noBuiltIns, thinking: "langchaingo sends no reasoning back to OpenAI's API"}},
	{name: "append langchaingo", connect: by(langChainAnthropic), model: "claude-opus-5-5", appends: true, cannot: map[string]string{serverTools: noBuiltIns}},
	{name: "append openai-chat", connect: by(chatSDK), model: "Qwen/Qwen3-32B", appends: true, noPlaceInLoops: true, cannot: chatAPI},
	{name: "append openai-responses", connect: by(responsesSDK), model: "gpt-5.6", appends: true, noPlaceInLoops: true},
}

func TestGrid(t *testing.T) {
	t.Parallel()
	addr := servertest.Start(t, service.Config{}).Addr
	frames, mocks := dial(t, addr), mockprovider.Start()
	t.Cleanup(mocks.Close)
	for i, route := range routes {
		for _, scenario := range scenarios {
			t.Run(fmt.Sprintf("%s %s/%s", route.name, strings.ReplaceAll(route.model, "/", " "), scenario.name), func(t *testing.T) {
				if why := route.cannot[scenario.name]; why != "" {
					t.Skip("cannot exist: ", why)
				}
				t.Parallel()
				lives := []life{oneConversation, conversationEachTurn}
				if scenario.name == newProcess {
					lives = []life{processEachTurn}
				}
				for _, policy := range policies {
					for _, life := range lives {
						t.Run(fmt.Sprintf("%s/%s", policy, life), func(t *testing.T) {
							mock := newSession(mocks)
							runCell(t, frames, mock, setup{Route: i, Policy: policy, Addr: addr, URL: mock.URL}, life, scenario.steps)
						})
					}
				}
			})
		}
	}
}

var serverCall = regexp.MustCompile(`server_tool_use|web_search_call|executableCode`)

func runCell(t *testing.T, frames *client.Client, mock *mockprovider.Session, s setup, life life, steps []step) {
	route, isDefault := routes[s.Route], s.Policy == pb.CachePolicy_CACHE_POLICY_UNSPECIFIED
	legend, err := frames.Legend(t.Context())
	must(t, err)
	take := life.start(t, frames, s)
	var before outcome
	shown, prompt := 0, 0
	for i, step := range steps {
		// Where the frame has no place, the state stands still under the default policy. The others go on stale.
		next := turn{Do: step.do, State: i, Hosted: step.reply.ServerTool != "", HeldState: shown, AllowStale: !isDefault}
		mock.Script(route.script(step.reply))
		got := take(next)
		if want := i > 0 && route.hasNoPlace(steps[i-1].reply, before, step.do); got.NoPlace != want || got.Stale != (want && !isDefault) {
			t.Fatalf("step %d: got %+v, and want NoSafePlace to be %t", i, got, want)
		}
		if !got.NoPlace {
			shown = i
		}
		digest := digestOf(t, frames, stateAt(shown))
		if got.Stale {
			digest = ""
		}
		entry := wantSound(t, latest(mock), digest)
		if i > 0 && steps[i-1].reply.ServerTool != "" && !serverCall.Match(entry.Body) {
			t.Errorf("step %d: the history has no server tool", i)
		}
		if isDefault && !got.NoPlace && !before.NoPlace && got.IsDelta != (i > 0 && step.do != summarise) {
			t.Errorf("step %d: IsDelta is %t", i, got.IsDelta)
		}
		if before = got; route.appends {
			continue
		}
		if body := string(entry.Body); strings.Count(body, legend[:20]) != 1 || strings.Count(body, instructions) != 1 {
			t.Errorf("step %d: want the legend and the instructions once each", i)
		}
		bill := entry.Bill
		if got.Prompt != bill.Input || route.caches && got.Cached != bill.Read {
			t.Errorf("step %d: read %d and %d from the usage of %+v", i, got.Prompt, got.Cached, bill)
		}
		// All that the last request kept is read again. Only its transient frame, if it had one, is not.
		if route.caches && step.do != summarise && step.do != regenerate && bill.Read < prompt-100 {
			t.Errorf("step %d: read %d tokens after a request of %d", i, bill.Read, prompt)
		}
		if !got.Stale { // or else an older transient frame is still to be cleared
			prompt = bill.Input
		}
	}
}

// hasNoPlace reports whether a frame can go nowhere after a reply.
func (r route) hasNoPlace(reply mockprovider.Reply, got outcome, next action) bool {
	if strings.HasPrefix(r.name, "anthropic") && reply.ServerTool != "" {
		return reply.ServerTool == "paused" || reply.ServerTool == "pending" && !r.allowSystem
	}
	return r.noPlaceInLoops && (got.Calls > 0 || next == approveHosted && strings.HasSuffix(r.name, "responses"))
}

// script gives a reply with a server tool that provider's own. Only Anthropic's can be left open.
func (r route) script(reply mockprovider.Reply) mockprovider.Reply {
	switch {
	case reply.ServerTool == "" || strings.HasPrefix(r.name, "anthropic"):
		return reply
	case strings.HasSuffix(r.name, "responses"):
		return mockprovider.Reply{ServerTool: "web_search"}
	case strings.HasPrefix(r.model, "gemini"):
		return mockprovider.Reply{ServerTool: "code_execution"}
	}
	return words
}

func digestOf(t *testing.T, frames *client.Client, state any) string {
	frame, err := frames.Keyframe(t.Context(), state)
	must(t, err)
	return frame.Digest
}

var sessions atomic.Int32

func newSession(mocks *mockprovider.Server) *mockprovider.Session {
	return mocks.Session(fmt.Sprint(sessions.Add(1)))
}
