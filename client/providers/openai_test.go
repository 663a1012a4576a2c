package providers

import (
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/internal/turnbench"
)

type (
	chatMessage = openai.ChatCompletionMessageParamUnion
	inputItem   = responses.ResponseInputItemUnionParam
)

func TestOpenAIChat(t *testing.T) {
	l := newLoop[chatMessage](t)
	model := openai.NewChatCompletionService(option.WithAPIKey("unused"), option.WithBaseURL(l.provider("messages", `{"choices":[{"message":{"role":"assistant",
		"tool_calls":[{"id":"c1","type":"function","function":{"name":"quote","arguments":"{}"}}]}}]}`)))
	l.run(func() []chatMessage {
		reply, err := model.New(t.Context(), openai.ChatCompletionNewParams{Model: "mock", Messages: l.messages})
		must(t, err)
		return []chatMessage{reply.Choices[0].Message.ToParam()}
	}, openai.ToolMessage("4.83", "c1"))
	l.throughDatabase()
	l.appendFrame("")

	// The SDK keeps this in an unexported field, and sends it in place of the content.
	l.messages[0].OfUser.SetExtraFields(map[string]any{"content": "gone"})
	l.appendFrame(client.NoKeyframe)
}

func TestOpenAIResponses(t *testing.T) {
	l := newLoop[inputItem](t)
	model := responses.NewResponseService(option.WithAPIKey("unused"), option.WithBaseURL(l.provider("input",
		`{"output":[{"type":"function_call","call_id":"c1","name":"quote","arguments":"{}"}]}`)))
	var result inputItem
	must(t, result.UnmarshalJSON([]byte(`{"type":"function_call_output","call_id":"c1","output":"4.83"}`)))
	l.run(func() []inputItem {
		reply, err := model.New(t.Context(), responses.ResponseNewParams{Model: "mock", Input: responses.ResponseNewParamsInputUnion{OfInputItemList: l.messages}})
		must(t, err)
		return []inputItem{{OfFunctionCall: new(reply.Output[0].AsFunctionCall().ToParam())}}
	}, result)
	l.throughDatabase()
	l.appendFrame("")
	l.messages = append(l.messages, responses.ResponseInputItemParamOfCompaction("ZW5j"))
	l.appendFrame(client.NoKeyframe)
	l.appendFrame("")
}

func BenchmarkTurnOpenAI(b *testing.B) {
	turnbench.Run(b, func(role, text string) chatMessage {
		if role == "user" {
			return openai.UserMessage(text)
		}
		return openai.AssistantMessage(text)
	})
}
