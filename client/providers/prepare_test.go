package providers

import (
	"errors"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/tmc/langchaingo/llms"
	"google.golang.org/genai"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

// instructions are long enough to be cached on the routes that check the cache.
var instructions = strings.Repeat("Trade with care. ", 300)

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
	turn, err := client.Prepare(t.Context(), serve(t).Conversation(redraw), stateAt(0), &agent.request, client.Anthropic, client.AllowSystem())
	must(t, err)
	agent.send(turn.Request)
	entry := wantSound(t, latest(mock), turn.Frame.Digest)
	if entry.Betas != "own-beta,"+turn.Header.Get("anthropic-beta") || !strings.Contains(string(entry.Body), "service_tier") || len(agent.request.Betas) != 1 {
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
	if body := string(wantSound(t, latest(mock), turn.Frame.Digest).Body); strings.Count(body, "cachePoint") != 4 || strings.Count(body, `"1h"`) < 3 {
		t.Errorf("sent %s", strings.ReplaceAll(body, instructions, ""))
	}
}

func TestGeminisLegendNeedsNoConfig(t *testing.T) {
	own := struct {
		Model    string
		Contents []*genai.Content
		Config   *genai.GenerateContentConfig
	}{Model: "gemini-2.5-pro"}
	frames, request := serve(t), genai.InlinedRequest{}
	if turn, err := client.Prepare(t.Context(), frames.Conversation(), stateAt(0), &own, client.Gemini); err != nil || turn.Request.Config == nil {
		t.Errorf("got %+v, %v", turn, err)
	}
	turn, err := client.Prepare(t.Context(), frames.Conversation(), stateAt(0), &request, client.Gemini)
	must(t, err)
	if !strings.Contains(turn.Request.Config.SystemInstruction.Parts[0].Text, "KERNEL") || request.Config != nil || len(request.Contents) != 1 {
		t.Errorf("sent %+v, and left %+v", turn.Request, request)
	}
}

func TestAnEditThatAnSDKKeepsInAPrivateFieldIsSeen(t *testing.T) {
	conversation, messages := serve(t).Conversation(), []chatMessage{}
	_, err := conversation.Append(t.Context(), stateAt(0), &messages)
	must(t, err)
	extra := map[string]any{"name": "desk"}
	messages[0].OfUser.SetExtraFields(extra)
	must(t, conversation.Check(messages))
	if extra["content"] = "gone"; !errors.Is(conversation.Check(messages), client.ErrNotHeld) {
		t.Error("the frame counts, although the SDK would send other content")
	}
}

func TestLangChainsCacheMarkersHideNothing(t *testing.T) {
	conversation, messages := serve(t).Conversation(), []llms.MessageContent{llms.TextParts(llms.ChatMessageTypeHuman, "Go.")}
	for turn := range 2 {
		// Roles must alternate for this model, so the frame is one more part of the user's message.
		frame, err := conversation.Append(t.Context(), stateAt(turn), &messages, client.OpenAIChat, client.Model("gemma-3-27b"))
		if err != nil || frame.IsDelta != (turn == 1) || len(messages) != 1 {
			t.Fatalf("got %+v, %v, and %v", frame, err, messages)
		}
		parts := messages[0].Parts
		parts[len(parts)-1] = llms.WithCacheControl(parts[len(parts)-1], &llms.CacheControl{Type: "ephemeral"})
		must(t, conversation.Check(messages))
	}
}
