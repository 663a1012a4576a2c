package providers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/kernelframe/kernelframe/client"
)

// BenchmarkTurn times Prepare on a lasting conversation, server included, with short and long histories.
func BenchmarkTurn(b *testing.B) {
	text := strings.Repeat("Holding. ", 45)
	timePrepare(b, anthropicSDK, "claude-sonnet-4-6", func() anthropic.MessageParam { return anthropic.NewAssistantMessage(anthropic.NewTextBlock(text)) })
	timePrepare(b, chatSDK, "gpt-4o", func() chatMessage { return openai.AssistantMessage(text) })
	timePrepare(b, responsesSDK, "gpt-5.6", func() inputItem { return responses.ResponseInputItemParamOfMessage(text, "assistant") })
	timePrepare(b, geminiSDK, "gemini-2.5-pro", func() *genai.Content { return genai.NewContentFromText(text, genai.RoleModel) })
	timePrepare(b, bedrockSDK, "us.anthropic.claude-sonnet-4-6", func() types.Message {
		return types.Message{Role: "assistant", Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: text}}}
	})
}

func timePrepare[R, M any](b *testing.B, connect func(testing.TB, string, string) sdk[R, M], model string, reply func() M) {
	for _, length := range []int{20, 2000} {
		agent := connect(b, "http://127.0.0.1:1", model) // nothing is sent
		b.Run(fmt.Sprintf("%s/%d", agent.provider, length), func(b *testing.B) {
			conversation, messages := serve(b).Conversation(), agent.messages(&agent.request)
			for len(*messages) < length {
				*messages = append(*messages, agent.say("Go on."), reply())
			}
			start, turns := len(*messages), 0
			take := func() {
				if turns++; turns%10 == 0 { // so that the history stays near its length
					*messages = slices.Delete(*messages, start, len(*messages))
				}
				*messages = append(*messages, agent.say("Go on."))
				_, err := client.Prepare(b.Context(), conversation, stateAt(turns), &agent.request, agent.provider)
				must(b, err)
				*messages = append(*messages, reply())
			}
			for take(); b.Loop(); {
				take()
			}
		})
	}
}
