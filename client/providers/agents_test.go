package providers

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/kernelframe/kernelframe/client"
	_ "github.com/kernelframe/kernelframe/client/providers/bedrock"
)

// sdk is one SDK's way to keep a conversation. Each is given a dummy key and a loopback address,
// and is made without its default settings, so that none looks for credentials.
type sdk[R, M any] struct {
	provider client.Provider
	request  R
	messages func(*R) *[]M
	say      func(text string) M
	// send returns the reply, then the results of the tools that it calls, and the usage.
	send func(R) (reply []M, usage any)
}

const dummyKey = "unused"

var schema = map[string]any{"type": "object", "properties": map[string]any{}}

func anthropicSDK(t testing.TB, url, model string) sdk[anthropic.MessageNewParams, anthropic.MessageParam] {
	service := anthropic.NewMessageService(anthropicoption.WithAPIKey(dummyKey), anthropicoption.WithBaseURL(url))
	return sdk[anthropic.MessageNewParams, anthropic.MessageParam]{
		client.Anthropic,
		anthropic.MessageNewParams{
			Model: model, MaxTokens: 1000, System: []anthropic.TextBlockParam{{Text: instructions}},
			Tools: []anthropic.ToolUnionParam{anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: map[string]any{}}, "quote")},
		},
		func(r *anthropic.MessageNewParams) *[]anthropic.MessageParam { return &r.Messages },
		func(text string) anthropic.MessageParam {
			return anthropic.NewUserMessage(anthropic.NewTextBlock(text))
		},
		func(r anthropic.MessageNewParams) ([]anthropic.MessageParam, any) {
			response, err := service.New(t.Context(), r)
			must(t, err)
			reply, results := []anthropic.MessageParam{response.ToParam()}, anthropic.NewUserMessage()
			for _, block := range response.Content {
				if block.Type == "tool_use" {
					results.Content = append(results.Content, anthropic.NewToolResultBlock(block.ID, "4.83", false))
				}
			}
			if len(results.Content) > 0 {
				reply = append(reply, results)
			}
			return reply, response.Usage
		},
	}
}

func anthropicBetaSDK(t testing.TB, url, model string) sdk[anthropic.BetaMessageNewParams, anthropic.BetaMessageParam] {
	service := anthropic.NewBetaMessageService(anthropicoption.WithAPIKey(dummyKey), anthropicoption.WithBaseURL(url))
	return sdk[anthropic.BetaMessageNewParams, anthropic.BetaMessageParam]{
		client.Anthropic,
		anthropic.BetaMessageNewParams{
			Model: model, MaxTokens: 1000, System: []anthropic.BetaTextBlockParam{{Text: instructions}},
			Tools: []anthropic.BetaToolUnionParam{anthropic.BetaToolUnionParamOfTool(anthropic.BetaToolInputSchemaParam{Properties: map[string]any{}}, "quote")},
		},
		func(r *anthropic.BetaMessageNewParams) *[]anthropic.BetaMessageParam { return &r.Messages },
		func(text string) anthropic.BetaMessageParam {
			return anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(text))
		},
		func(r anthropic.BetaMessageNewParams) ([]anthropic.BetaMessageParam, any) {
			response, err := service.New(t.Context(), r)
			must(t, err)
			reply, results := []anthropic.BetaMessageParam{response.ToParam()}, anthropic.NewBetaUserMessage()
			for _, block := range response.Content {
				if block.Type == "tool_use" {
					results.Content = append(results.Content, anthropic.NewBetaToolResultBlock(block.ID, "4.83", false))
				}
			}
			if len(results.Content) > 0 {
				reply = append(reply, results)
			}
			return reply, response.Usage
		},
	}
}

func chatSDK(t testing.TB, url, model string) sdk[openai.ChatCompletionNewParams, chatMessage] {
	service := openai.NewChatCompletionService(option.WithAPIKey(dummyKey), option.WithBaseURL(url))
	return sdk[openai.ChatCompletionNewParams, chatMessage]{
		client.OpenAIChat,
		openai.ChatCompletionNewParams{
			Model: model, Messages: []chatMessage{openai.SystemMessage(instructions)},
			Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "quote", Parameters: schema})},
		},
		func(r *openai.ChatCompletionNewParams) *[]chatMessage { return &r.Messages },
		openai.UserMessage[string],
		func(r openai.ChatCompletionNewParams) ([]chatMessage, any) {
			response, err := service.New(t.Context(), r)
			must(t, err)
			message := response.Choices[0].Message
			reply := []chatMessage{message.ToParam()}
			if reasoning, ok := message.JSON.ExtraFields["reasoning_content"]; ok {
				reply[0].OfAssistant.SetExtraFields(map[string]any{"reasoning_content": json.RawMessage(reasoning.Raw())})
			}
			for _, call := range message.ToolCalls {
				reply = append(reply, openai.ToolMessage("4.83", call.ID))
			}
			return reply, response.Usage
		},
	}
}

func responsesSDK(t testing.TB, url, model string) sdk[responses.ResponseNewParams, inputItem] {
	service := responses.NewResponseService(option.WithAPIKey(dummyKey), option.WithBaseURL(url))
	return sdk[responses.ResponseNewParams, inputItem]{
		client.OpenAIResponses,
		responses.ResponseNewParams{
			Model: model, Instructions: openai.String(instructions),
			Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("quote", schema, false)},
		},
		func(r *responses.ResponseNewParams) *[]inputItem { return (*[]inputItem)(&r.Input.OfInputItemList) },
		func(text string) inputItem { return responses.ResponseInputItemParamOfMessage(text, "user") },
		func(r responses.ResponseNewParams) (reply []inputItem, _ any) {
			response, err := service.New(t.Context(), r)
			must(t, err)
			var results []inputItem
			for _, item := range response.Output {
				switch item.Type {
				case "reasoning":
					reply = append(reply, inputItem{OfReasoning: new(item.AsReasoning().ToParam())})
				case "function_call":
					reply = append(reply, inputItem{OfFunctionCall: new(item.AsFunctionCall().ToParam())})
					results = append(results, inputItem{OfFunctionCallOutput: &responses.ResponseInputItemFunctionCallOutputParam{
						CallID: openai.String(item.AsFunctionCall().CallID),
						Output: responses.ResponseInputItemFunctionCallOutputOutputUnionParam{OfString: openai.String("4.83")},
					}})
				default:
					reply = append(reply, inputItem{OfOutputMessage: new(item.AsMessage().ToParam())})
				}
			}
			return append(reply, results...), response.Usage
		},
	}
}

func geminiSDK(t testing.TB, url, model string) sdk[genai.InlinedRequest, *genai.Content] {
	service, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey: dummyKey, Backend: genai.BackendGeminiAPI, HTTPClient: &http.Client{}, HTTPOptions: genai.HTTPOptions{BaseURL: url},
	})
	must(t, err)
	return sdk[genai.InlinedRequest, *genai.Content]{
		client.Gemini,
		genai.InlinedRequest{Model: model, Config: &genai.GenerateContentConfig{
			SystemInstruction: genai.NewContentFromText(instructions, genai.RoleUser),
			Tools:             []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: "quote"}}}},
		}},
		func(r *genai.InlinedRequest) *[]*genai.Content { return &r.Contents },
		func(text string) *genai.Content { return genai.NewContentFromText(text, genai.RoleUser) },
		func(r genai.InlinedRequest) ([]*genai.Content, any) {
			response, err := service.Models.GenerateContent(t.Context(), r.Model, r.Contents, r.Config)
			must(t, err)
			reply, results := []*genai.Content{response.Candidates[0].Content}, &genai.Content{Role: genai.RoleUser}
			for _, call := range response.FunctionCalls() {
				results.Parts = append(results.Parts, &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: map[string]any{"output": 4.83}}})
			}
			if len(results.Parts) > 0 {
				reply = append(reply, results)
			}
			return reply, response.UsageMetadata
		},
	}
}

func bedrockSDK(t testing.TB, url, model string) sdk[bedrockruntime.ConverseInput, types.Message] {
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "") // the one setting that New reads from the environment
	service := bedrockruntime.New(bedrockruntime.Options{
		Region: "us-east-1", BaseEndpoint: &url,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: dummyKey, SecretAccessKey: dummyKey}, nil
		}),
	})
	return sdk[bedrockruntime.ConverseInput, types.Message]{
		client.Bedrock,
		bedrockruntime.ConverseInput{
			ModelId: &model, System: []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: instructions}},
			ToolConfig: &types.ToolConfiguration{Tools: []types.Tool{&types.ToolMemberToolSpec{Value: types.ToolSpecification{
				Name: new("quote"), InputSchema: &types.ToolInputSchemaMemberJson{Value: document.NewLazyDocument(schema)},
			}}}},
		},
		func(r *bedrockruntime.ConverseInput) *[]types.Message { return &r.Messages },
		func(text string) types.Message {
			return types.Message{Role: "user", Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: text}}}
		},
		func(r bedrockruntime.ConverseInput) ([]types.Message, any) {
			response, err := service.Converse(t.Context(), &r)
			must(t, err)
			reply, results := []types.Message{response.Output.(*types.ConverseOutputMemberMessage).Value}, types.Message{Role: "user"}
			for _, block := range reply[0].Content {
				if call, ok := block.(*types.ContentBlockMemberToolUse); ok {
					results.Content = append(results.Content, &types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{
						ToolUseId: call.Value.ToolUseId, Content: []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: "4.83"}},
					}})
				}
			}
			if len(results.Content) > 0 {
				reply = append(reply, results)
			}
			return reply, response.Usage
		},
	}
}
