package providers

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/tmc/langchaingo/llms"
	langchainopenai "github.com/tmc/langchaingo/llms/openai"
	"google.golang.org/genai"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/internal/outgoing"
	"github.com/kernelframe/kernelframe/client/internal/turncases"
	"github.com/kernelframe/kernelframe/client/internal/wire"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/mockprovider"
	"github.com/kernelframe/kernelframe/internal/testing/servertest"
	"github.com/kernelframe/kernelframe/service"
)

// instructions are long enough for every provider to cache.
var instructions = strings.Repeat("Trade with care. ", 1200)

var policies = []pb.CachePolicy{pb.CachePolicy_CACHE_POLICY_UNSPECIFIED, pb.CachePolicy_CACHE_POLICY_CHECKPOINTED, pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW}

func stateAt(turn int) any {
	return map[string]any{"turn": turn, "rules": strings.Repeat("careful ", 40)}
}

func startMock(t testing.TB) *mockprovider.Session {
	server := mockprovider.Start()
	t.Cleanup(server.Close)
	return server.Session("go")
}

// wantSound checks the mock's record of the latest request.
func wantSound(t *testing.T, mock *mockprovider.Session, frame *client.Frame) mockprovider.Entry {
	t.Helper()
	log := mock.Log()
	entry := log[len(log)-1]
	if entry.Refusal != nil || entry.DroppedReasoning > 0 || frame != nil && entry.Digest != frame.Digest {
		t.Fatalf("request %d: refusal %v, %d blocks of reasoning lost, frames %q %s", len(log), entry.Refusal, entry.DroppedReasoning, entry.Frames, entry.KernelError)
	}
	return entry
}

// step is what happens before a model call, and the reply to it.
type step struct {
	do     string
	reply  mockprovider.Reply
	inLoop bool // a tool loop is open, where some models have no place for a frame
}

var (
	twoCalls = mockprovider.Reply{ToolCalls: make([]mockprovider.ToolCall, 2)}
	words    = mockprovider.Reply{TextTokens: 30}
	script   = []step{
		{"say", words, false}, {"wake", words, false}, {"say", twoCalls, false},
		{"wake", mockprovider.Reply{ToolCalls: make([]mockprovider.ToolCall, 12)}, true}, {"wake", words, true},
		{"say", words, false}, {"regenerate", words, false}, {"wake", words, false}, {"summarise", words, false}, {"wake", words, false},
	}
)

// scenario is a model, and what is to be expected of it.
type scenario struct {
	model        string
	options      []client.FrameOption
	staleInLoops bool
	caches       bool
}

// converse runs the script under each policy, with one conversation and with a new one for each turn.
func converse[R, M any](t *testing.T, connect func(testing.TB, string, string) sdk[R, M], scenarios ...scenario) {
	frames, err := client.New(servertest.Start(t, service.Config{}).Addr, client.WithLogger(slog.New(slog.DiscardHandler)))
	must(t, err)
	defer frames.Close()
	legend, err := frames.Legend(t.Context())
	must(t, err)
	legendStart := legend[:20]
	for _, s := range scenarios {
		for _, policy := range policies {
			for _, restarts := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%s/restarts=%t", s.model, policy, restarts), func(t *testing.T) {
					mock := startMock(t)
					agent, conversation := connect(t, mock.URL, s.model), frames.Conversation(client.Policy(policy))
					messages := agent.messages(&agent.request)
					start, asked, read := len(*messages), 0, 0
					for i, step := range script {
						switch step.do {
						case "say":
							*messages = append(*messages, agent.say(fmt.Sprint("Question ", i)))
						case "regenerate":
							*messages = (*messages)[:asked]
						case "summarise":
							*messages = append((*messages)[:start], agent.say("Summary: you held."))
						}
						if restarts {
							conversation.Close()
							conversation = frames.Conversation(client.Policy(policy), client.Resume())
						}
						turn, err := client.Prepare(t.Context(), conversation, stateAt(i), &agent.request, agent.provider, s.options...)
						if _, unsafe := errors.AsType[*client.NoSafePlaceError](err); unsafe != (s.staleInLoops && step.inLoop) {
							t.Fatalf("step %d: got %v", i, err)
						} else if unsafe {
							turn, err = client.Prepare(t.Context(), conversation, stateAt(i), &agent.request, agent.provider, client.AllowStale())
						}
						must(t, err)
						mock.Script(step.reply)
						reply, usage := agent.send(turn.Request)
						asked, *messages = len(*messages), append(*messages, reply...)
						frame := turn.Frame
						if turn.Stale {
							frame = nil
						}
						entry := wantSound(t, mock, frame)
						if body := string(entry.Body); strings.Count(body, legendStart) != 1 || strings.Count(body, instructions) != 1 {
							t.Errorf("step %d: want the legend and the instructions once each", i)
						}
						bill := entry.Bill
						if prompt, cached := outgoing.ReadUsage(string(agent.provider), wire.Of(usage)); prompt != bill.Input || s.caches && cached != bill.Read {
							t.Errorf("step %d: read %d and %d from the usage of %+v", i, prompt, cached, bill)
						}
						// All that the last request kept is read again. Only its transient frame, if it had one, is not.
						if s.caches && i > 0 && step.do != "summarise" && step.do != "regenerate" && bill.Read < read-100 {
							t.Errorf("step %d: read %d tokens after a request of %d", i, bill.Read, read)
						}
						read = bill.Input
						if policy == policies[0] && !s.staleInLoops && turn.Frame.IsDelta != (i > 0 && step.do != "summarise") {
							t.Errorf("step %d: got %+v", i, turn.Frame)
						}
					}
					conversation.Close()
				})
			}
		}
	}
}

var allowSystem = []client.FrameOption{client.AllowSystem()}

func TestPrepareAnthropic(t *testing.T) {
	converse(t, anthropicSDK, scenario{model: "claude-sonnet-4-6", caches: true}, scenario{model: "claude-opus-5-5", options: allowSystem, caches: true})
	converse(t, anthropicBetaSDK, scenario{model: "claude-fable-5-1", options: allowSystem, caches: true})
}

func TestPrepareOpenAIChat(t *testing.T) {
	converse(t, chatSDK, scenario{model: "gpt-5.6", caches: true}, scenario{model: "gemma-3-27b"}, scenario{model: "mistral-large-2411", staleInLoops: true},
		scenario{model: "Qwen/Qwen3-32B", staleInLoops: true}, scenario{model: "glm-4.7", options: allowSystem})
}

func TestPrepareOpenAIResponses(t *testing.T) {
	converse(t, responsesSDK, scenario{model: "gpt-5.6", caches: true},
		scenario{model: "gpt-5.2", staleInLoops: true}, scenario{model: "gpt-5.1", options: allowSystem})
}

func TestPrepareGemini(t *testing.T) { converse(t, geminiSDK, scenario{model: "gemini-3-pro"}) }

func TestPrepareBedrock(t *testing.T) {
	converse(t, bedrockSDK, scenario{model: "us.anthropic.claude-sonnet-4-6", caches: true}, scenario{model: "us.anthropic.claude-opus-5-5", caches: true},
		scenario{model: "meta.llama3-3-70b-instruct-v1:0", staleInLoops: true})
}

func TestPrepareWithServerTools(t *testing.T) {
	for _, kind := range []string{"pending", "paused"} {
		mock, conversation := startMock(t), serve(t).Conversation()
		agent := anthropicBetaSDK(t, mock.URL, "claude-opus-5-5")
		mock.Script(mockprovider.Reply{ServerTool: kind}, words, words)
		for i, state := range []int{0, 0, 1} {
			if i == 1 {
				if _, err := client.Prepare(t.Context(), serve(t).Conversation(), stateAt(1), &agent.request, client.Anthropic); !errors.Is(err, client.ErrMessages) {
					t.Errorf("%s: with changed state, got %v", kind, err)
				}
			}
			turn, err := client.Prepare(t.Context(), conversation, stateAt(state), &agent.request, client.Anthropic)
			must(t, err)
			reply, _ := agent.send(turn.Request)
			agent.request.Messages = append(agent.request.Messages, reply...)
			wantSound(t, mock, turn.Frame)
		}
	}
}

func TestPrepareKeepsWhatIsNotInTheBody(t *testing.T) {
	mock := startMock(t)
	agent := anthropicBetaSDK(t, mock.URL, "claude-opus-5-5")
	agent.request.Betas = []anthropic.AnthropicBeta{"own-beta"}
	agent.request.SetExtraFields(map[string]any{"service_tier": "auto"})
	turn, err := client.Prepare(t.Context(), serve(t).Conversation(client.Policy(policies[2])), stateAt(0), &agent.request, client.Anthropic, client.AllowSystem())
	must(t, err)
	agent.send(turn.Request)
	entry := wantSound(t, mock, turn.Frame)
	if entry.Betas != "own-beta,"+outgoing.ClearAtBeta || !strings.Contains(string(entry.Body), "service_tier") || len(agent.request.Betas) != 1 {
		t.Errorf("sent the betas %q, and left %q", entry.Betas, agent.request.Betas)
	}
}

func TestPrepareSeesTheCallersMarkersInBedrocksTypes(t *testing.T) {
	mock := startMock(t)
	agent := bedrockSDK(t, mock.URL, "us.anthropic.claude-sonnet-4-6")
	long, message := types.CachePointBlock{Type: "default", Ttl: "1h"}, agent.say("One.")
	agent.request.ToolConfig.Tools = append(agent.request.ToolConfig.Tools, &types.ToolMemberCachePoint{Value: long})
	message.Content = append(message.Content, &types.ContentBlockMemberCachePoint{Value: long})
	agent.request.Messages = []types.Message{message}
	turn, err := client.Prepare(t.Context(), serve(t).Conversation(), stateAt(0), &agent.request, client.Bedrock)
	must(t, err)
	agent.send(turn.Request)
	if body := string(wantSound(t, mock, turn.Frame).Body); strings.Count(body, "cachePoint") != 4 || strings.Count(body, `"1h"`) != 3 {
		t.Errorf("sent %s", strings.ReplaceAll(body, instructions, ""))
	}
}

func TestAppendWithGenai(t *testing.T) {
	frames, vectors := serve(t), turncases.Load(t, "../../sdk/vectors.json")
	for _, c := range vectors.Placing {
		if strings.HasPrefix(c.Name, "gemini:") {
			t.Run(c.Name, func(t *testing.T) { turncases.Append[*genai.Content](t, frames, c) })
		}
	}
}

func TestAppendWithLangChain(t *testing.T) {
	for _, policy := range policies {
		mock, conversation := startMock(t), serve(t).Conversation(client.Policy(policy))
		model, err := langchainopenai.New(langchainopenai.WithToken(dummyKey), langchainopenai.WithBaseURL(mock.URL), langchainopenai.WithModel("gpt-4o"))
		must(t, err)
		messages := []llms.MessageContent{llms.TextParts(llms.ChatMessageTypeSystem, "Trade."), llms.TextParts(llms.ChatMessageTypeHuman, "Go.")}
		for i, reply := range []mockprovider.Reply{words, twoCalls, words} {
			frame, err := conversation.Append(t.Context(), stateAt(i), &messages)
			must(t, err)
			if frame.IsDelta != (i > 0 && policy != policies[2]) {
				t.Errorf("%s, turn %d: got %+v", policy, i, frame)
			}
			mock.Script(reply)
			response, err := model.GenerateContent(t.Context(), messages, llms.WithTools([]llms.Tool{{Type: "function", Function: &llms.FunctionDefinition{Name: "quote", Parameters: schema}}}))
			must(t, err)
			wantSound(t, mock, frame)
			answer, results := llms.TextParts(llms.ChatMessageTypeAI, "Noted."), []llms.MessageContent{}
			for _, call := range response.Choices[0].ToolCalls {
				answer.Parts = append(answer.Parts, call)
				results = append(results, llms.MessageContent{Role: llms.ChatMessageTypeTool, Parts: []llms.ContentPart{llms.ToolCallResponse{ToolCallID: call.ID, Content: "4.83"}}})
			}
			if messages = append(messages, answer); len(results) > 0 {
				if _, err := conversation.Append(t.Context(), stateAt(i), &messages); !errors.Is(err, client.ErrMessages) {
					t.Errorf("before the results, got %v", err)
				}
			}
			messages = slices.Concat(messages, results)
		}
	}
}
