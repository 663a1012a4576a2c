package providers

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/tmc/langchaingo/llms"
	"google.golang.org/genai"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/internal/outgoing"
	"github.com/kernelframe/kernelframe/client/internal/turncases"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/internal/testing/mockprovider"
)

// instructions are long enough to be cached on the routes that check the cache.
var instructions = strings.Repeat("Trade with care. ", 300)

var policies = []pb.CachePolicy{pb.CachePolicy_CACHE_POLICY_UNSPECIFIED, pb.CachePolicy_CACHE_POLICY_CHECKPOINTED, pb.CachePolicy_CACHE_POLICY_STATELESS_REDRAW}

func stateAt(turn int) any {
	return map[string]any{"turn": turn, "rules": strings.Repeat("careful ", 40)}
}

func startMock(t testing.TB) *mockprovider.Session {
	server := mockprovider.Start()
	t.Cleanup(server.Close)
	return server.Session("go")
}

func latest(mock *mockprovider.Session) mockprovider.Entry {
	log := mock.Log()
	return log[len(log)-1]
}

// wantSound checks the mock's record of a request, whose frames must compose to digest unless that is empty.
func wantSound(t *testing.T, entry mockprovider.Entry, digest string) mockprovider.Entry {
	t.Helper()
	if entry.Refusal != nil || entry.DroppedReasoning > 0 || digest != "" && entry.Digest != digest {
		t.Fatalf("refusal %v, %d blocks of reasoning lost, frames %q %s", entry.Refusal, entry.DroppedReasoning, entry.Frames, entry.KernelError)
	}
	return entry
}

func TestPrepareKeepsWhatIsNotInTheBody(t *testing.T) {
	mock := startMock(t)
	agent := anthropicBetaSDK(t, mock.URL, "claude-opus-5-5")
	agent.request.Betas = []anthropic.AnthropicBeta{"own-beta"}
	agent.request.SetExtraFields(map[string]any{"service_tier": "auto"})
	turn, err := client.Prepare(t.Context(), serve(t).Conversation(client.Policy(policies[2])), stateAt(0), &agent.request, client.Anthropic, client.AllowSystem())
	must(t, err)
	agent.send(turn.Request)
	entry := wantSound(t, latest(mock), turn.Frame.Digest)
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
	if body := string(wantSound(t, latest(mock), turn.Frame.Digest).Body); strings.Count(body, "cachePoint") != 4 || strings.Count(body, `"1h"`) != 3 {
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

func TestLangChainsCacheMarkersHideNothing(t *testing.T) {
	l := newLoop[llms.MessageContent](t)
	l.appendFrame(client.NoKeyframe)
	l.messages = append(l.messages,
		llms.MessageContent{Role: llms.ChatMessageTypeAI, Parts: []llms.ContentPart{llms.ToolCall{ID: "c1", FunctionCall: &llms.FunctionCall{Name: "quote"}}}},
		llms.MessageContent{Role: llms.ChatMessageTypeTool, Parts: []llms.ContentPart{llms.ToolCallResponse{ToolCallID: "c1", Content: "4.83"}}})
	for _, message := range l.messages {
		message.Parts[0] = llms.WithCacheControl(message.Parts[0], &llms.CacheControl{Type: "ephemeral"})
	}
	l.appendFrame("")
}

func TestOllamaNeverLosesTheKeyframe(t *testing.T) {
	frames := serve(t)
	for _, options := range [][]client.StreamOption{nil, {client.Resume()}, {client.Policy(policies[1])}} {
		for _, context := range []int{2048, 4096} {
			mock, conversation := startMock(t), frames.Conversation(options...)
			mock.SetContextTokens(context)
			agent, random, deltas := chatSDK(t, mock.URL, "llama3.2:3b"), rand.New(rand.NewPCG(1, uint64(context))), 0
			agent.request.Messages = nil
			for i := range 40 {
				mock.Script(mockprovider.Reply{TextTokens: 50 + random.IntN(300)})
				turn, err := client.Prepare(t.Context(), conversation, stateAt(i), &agent.request, agent.provider)
				must(t, err)
				reply, _, usage := agent.send(turn.Request)
				turn.Observe(usage)
				agent.request.Messages = append(agent.request.Messages, reply...)
				if wantSound(t, latest(mock), turn.Frame.Digest); turn.Frame.IsDelta {
					deltas++
				}
			}
			if latest(mock).Truncated == 0 || deltas < 20 {
				t.Errorf("%d messages did not fit, and %d frames were deltas", latest(mock).Truncated, deltas)
			}
		}
	}
}
