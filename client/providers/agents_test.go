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
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tmc/langchaingo/llms"
	langchainanthropic "github.com/tmc/langchaingo/llms/anthropic"
	langchainopenai "github.com/tmc/langchaingo/llms/openai"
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
	send     func(R) (reply []M, calls []call, response any)
	results  func([]call) []M

	// encode and decode are for messages that encoding/json cannot read back.
	encode func(M) any
	decode func(json.RawMessage) M
}

// call is a call of the tool quote.
type call struct{ ID string }

func (call) result() string { return "4.83" }

type (
	chatMessage = openai.ChatCompletionMessageParamUnion
	inputItem   = responses.ResponseInputItemUnionParam
)

func each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

const dummyKey = "unused"

var schema = map[string]any{"type": "object", "properties": map[string]any{}}

func anthropicSDK(t testing.TB, url, model string) sdk[anthropic.MessageNewParams, anthropic.MessageParam] {
	service := anthropic.NewMessageService(anthropicoption.WithAPIKey(dummyKey), anthropicoption.WithBaseURL(url))
	return sdk[anthropic.MessageNewParams, anthropic.MessageParam]{
		provider: client.Anthropic,
		request: anthropic.MessageNewParams{
			Model: model, MaxTokens: 1000, System: []anthropic.TextBlockParam{{Text: instructions}},
			Tools: []anthropic.ToolUnionParam{anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: map[string]any{}}, "quote")},
		},
		messages: func(r *anthropic.MessageNewParams) *[]anthropic.MessageParam { return &r.Messages },
		say: func(text string) anthropic.MessageParam {
			return anthropic.NewUserMessage(anthropic.NewTextBlock(text))
		},
		send: func(r anthropic.MessageNewParams) (_ []anthropic.MessageParam, calls []call, _ any) {
			response, err := service.New(t.Context(), r)
			must(t, err)
			for _, block := range response.Content {
				if block.Type == "tool_use" {
					calls = append(calls, call{ID: block.ID})
				}
			}
			return []anthropic.MessageParam{response.ToParam()}, calls, response
		},
		results: func(calls []call) []anthropic.MessageParam {
			return []anthropic.MessageParam{anthropic.NewUserMessage(each(calls, func(c call) anthropic.ContentBlockParamUnion {
				return anthropic.NewToolResultBlock(c.ID, c.result(), false)
			})...)}
		},
	}
}

func anthropicBetaSDK(t testing.TB, url, model string) sdk[anthropic.BetaMessageNewParams, anthropic.BetaMessageParam] {
	service := anthropic.NewBetaMessageService(anthropicoption.WithAPIKey(dummyKey), anthropicoption.WithBaseURL(url))
	return sdk[anthropic.BetaMessageNewParams, anthropic.BetaMessageParam]{
		provider: client.Anthropic,
		request: anthropic.BetaMessageNewParams{
			Model: model, MaxTokens: 1000, System: []anthropic.BetaTextBlockParam{{Text: instructions}},
			Tools: []anthropic.BetaToolUnionParam{anthropic.BetaToolUnionParamOfTool(anthropic.BetaToolInputSchemaParam{Properties: map[string]any{}}, "quote")},
		},
		messages: func(r *anthropic.BetaMessageNewParams) *[]anthropic.BetaMessageParam { return &r.Messages },
		say: func(text string) anthropic.BetaMessageParam {
			return anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(text))
		},
		send: func(r anthropic.BetaMessageNewParams) (_ []anthropic.BetaMessageParam, calls []call, _ any) {
			response, err := service.New(t.Context(), r)
			must(t, err)
			for _, block := range response.Content {
				if block.Type == "tool_use" {
					calls = append(calls, call{ID: block.ID})
				}
			}
			return []anthropic.BetaMessageParam{response.ToParam()}, calls, response
		},
		results: func(calls []call) []anthropic.BetaMessageParam {
			return []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(each(calls, func(c call) anthropic.BetaContentBlockParamUnion {
				return anthropic.NewBetaToolResultBlock(c.ID, c.result(), false)
			})...)}
		},
	}
}

func chatSDK(t testing.TB, url, model string) sdk[openai.ChatCompletionNewParams, chatMessage] {
	service := openai.NewChatCompletionService(option.WithAPIKey(dummyKey), option.WithBaseURL(url))
	return sdk[openai.ChatCompletionNewParams, chatMessage]{
		provider: client.OpenAIChat,
		request: openai.ChatCompletionNewParams{
			Model: model, ReasoningEffort: map[string]openai.ReasoningEffort{"gpt-5.6": "none"}[model], // or it takes no tools on this API
			Messages: []chatMessage{openai.SystemMessage(instructions)},
			Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "quote", Parameters: schema})},
		},
		messages: func(r *openai.ChatCompletionNewParams) *[]chatMessage { return &r.Messages },
		say:      openai.UserMessage[string],
		send: func(r openai.ChatCompletionNewParams) (_ []chatMessage, calls []call, _ any) {
			response, err := service.New(t.Context(), r)
			must(t, err)
			message := response.Choices[0].Message
			reply := message.ToParam()
			if reasoning, ok := message.JSON.ExtraFields["reasoning_content"]; ok {
				reply.OfAssistant.SetExtraFields(map[string]any{"reasoning_content": json.RawMessage(reasoning.Raw())})
			}
			for _, c := range message.ToolCalls {
				calls = append(calls, call{ID: c.ID})
			}
			return []chatMessage{reply}, calls, response
		},
		results: func(calls []call) []chatMessage {
			return each(calls, func(c call) chatMessage { return openai.ToolMessage(c.result(), c.ID) })
		},
		decode: func(text json.RawMessage) chatMessage { return param.Override[chatMessage](text) }, // Unmarshal drops reasoning_content
	}
}

func responsesSDK(t testing.TB, url, model string) sdk[responses.ResponseNewParams, inputItem] {
	service := responses.NewResponseService(option.WithAPIKey(dummyKey), option.WithBaseURL(url))
	return sdk[responses.ResponseNewParams, inputItem]{
		provider: client.OpenAIResponses,
		request: responses.ResponseNewParams{
			Model: model, Instructions: openai.String(instructions),
			Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("quote", schema, false)},
		},
		messages: func(r *responses.ResponseNewParams) *[]inputItem { return (*[]inputItem)(&r.Input.OfInputItemList) },
		say:      func(text string) inputItem { return responses.ResponseInputItemParamOfMessage(text, "user") },
		send: func(r responses.ResponseNewParams) (reply []inputItem, calls []call, _ any) {
			response, err := service.New(t.Context(), r)
			must(t, err)
			for _, item := range response.Output {
				switch item.Type {
				case "reasoning":
					reply = append(reply, inputItem{OfReasoning: new(item.AsReasoning().ToParam())})
				case "function_call":
					reply = append(reply, inputItem{OfFunctionCall: new(item.AsFunctionCall().ToParam())})
					calls = append(calls, call{ID: item.AsFunctionCall().CallID})
				default:
					reply = append(reply, inputItem{OfOutputMessage: new(item.AsMessage().ToParam())})
				}
			}
			return reply, calls, response
		},
		results: func(calls []call) []inputItem {
			return each(calls, func(c call) inputItem {
				return inputItem{OfFunctionCallOutput: &responses.ResponseInputItemFunctionCallOutputParam{
					CallID: openai.String(c.ID),
					Output: responses.ResponseInputItemFunctionCallOutputOutputUnionParam{OfString: openai.String(c.result())},
				}}
			})
		},
		decode: func(text json.RawMessage) inputItem { return param.Override[inputItem](text) }, // Unmarshal refuses a message with no type
	}
}

func geminiSDK(t testing.TB, url, model string) sdk[genai.InlinedRequest, *genai.Content] {
	service, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey: dummyKey, Backend: genai.BackendGeminiAPI, HTTPClient: &http.Client{}, HTTPOptions: genai.HTTPOptions{BaseURL: url},
	})
	must(t, err)
	return sdk[genai.InlinedRequest, *genai.Content]{
		provider: client.Gemini,
		request: genai.InlinedRequest{Model: model, Config: &genai.GenerateContentConfig{
			SystemInstruction: genai.NewContentFromText(instructions, genai.RoleUser),
			Tools:             []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: "quote"}}}},
		}},
		messages: func(r *genai.InlinedRequest) *[]*genai.Content { return &r.Contents },
		say:      func(text string) *genai.Content { return genai.NewContentFromText(text, genai.RoleUser) },
		send: func(r genai.InlinedRequest) ([]*genai.Content, []call, any) {
			response, err := service.Models.GenerateContent(t.Context(), r.Model, r.Contents, r.Config)
			must(t, err)
			calls := each(response.FunctionCalls(), func(c *genai.FunctionCall) call { return call{ID: c.ID} })
			return []*genai.Content{response.Candidates[0].Content}, calls, response
		},
		results: func(calls []call) []*genai.Content {
			return []*genai.Content{genai.NewContentFromParts(each(calls, func(c call) *genai.Part {
				return &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: c.ID, Name: "quote", Response: map[string]any{"output": c.result()}}}
			}), genai.RoleUser)}
		},
	}
}

func bedrockSDK(t testing.TB, url, model string) sdk[bedrockruntime.ConverseInput, types.Message] {
	service := bedrockruntime.New(bedrockruntime.Options{
		Region: "us-east-1", BaseEndpoint: &url,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: dummyKey, SecretAccessKey: dummyKey}, nil
		}),
	})
	return sdk[bedrockruntime.ConverseInput, types.Message]{
		provider: client.Bedrock,
		request: bedrockruntime.ConverseInput{
			ModelId: &model, System: []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: instructions}},
			ToolConfig: &types.ToolConfiguration{Tools: []types.Tool{&types.ToolMemberToolSpec{Value: types.ToolSpecification{
				Name: new("quote"), InputSchema: &types.ToolInputSchemaMemberJson{Value: document.NewLazyDocument(schema)},
			}}}},
		},
		messages: func(r *bedrockruntime.ConverseInput) *[]types.Message { return &r.Messages },
		say: func(text string) types.Message {
			return types.Message{Role: "user", Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: text}}}
		},
		send: func(r bedrockruntime.ConverseInput) (_ []types.Message, calls []call, _ any) {
			response, err := service.Converse(t.Context(), &r)
			must(t, err)
			reply := response.Output.(*types.ConverseOutputMemberMessage).Value
			for _, block := range reply.Content {
				if use, ok := block.(*types.ContentBlockMemberToolUse); ok {
					calls = append(calls, call{ID: *use.Value.ToolUseId})
				}
			}
			return []types.Message{reply}, calls, response
		},
		results: func(calls []call) []types.Message {
			return []types.Message{{Role: "user", Content: each(calls, bedrockResult)}}
		},
		encode: encodeBedrock,
		decode: func(text json.RawMessage) types.Message { return decodeBedrock(t, text) },
	}
}

func langChainOpenAI(t testing.TB, url, model string) sdk[[]llms.MessageContent, llms.MessageContent] {
	service, err := langchainopenai.New(langchainopenai.WithToken(dummyKey), langchainopenai.WithBaseURL(url), langchainopenai.WithModel(model))
	must(t, err)
	return langChainSDK(t, service)
}

func langChainAnthropic(t testing.TB, url, model string) sdk[[]llms.MessageContent, llms.MessageContent] {
	service, err := langchainanthropic.New(langchainanthropic.WithToken(dummyKey), langchainanthropic.WithBaseURL(url), langchainanthropic.WithModel(model))
	must(t, err)
	return langChainSDK(t, service)
}

// langChainSDK has no provider, since langchaingo has no request for Prepare to take.
func langChainSDK(t testing.TB, service llms.Model) sdk[[]llms.MessageContent, llms.MessageContent] {
	tools := llms.WithTools([]llms.Tool{{Type: "function", Function: &llms.FunctionDefinition{Name: "quote", Parameters: schema}}})
	return sdk[[]llms.MessageContent, llms.MessageContent]{
		request:  []llms.MessageContent{llms.TextParts(llms.ChatMessageTypeSystem, "Trade.")},
		messages: func(r *[]llms.MessageContent) *[]llms.MessageContent { return r },
		say:      func(text string) llms.MessageContent { return llms.TextParts(llms.ChatMessageTypeHuman, text) },
		send: func(r []llms.MessageContent) (_ []llms.MessageContent, calls []call, _ any) {
			response, err := service.GenerateContent(t.Context(), r, tools)
			must(t, err)
			reply := response.AssistantMessage()
			for _, part := range reply.Parts {
				if c, ok := part.(llms.ToolCall); ok {
					calls = append(calls, call{ID: c.ID})
				}
			}
			return []llms.MessageContent{reply}, calls, nil
		},
		results: func(calls []call) []llms.MessageContent {
			return each(calls, func(c call) llms.MessageContent {
				return llms.MessageContent{Role: llms.ChatMessageTypeTool, Parts: []llms.ContentPart{llms.ToolCallResponse{ToolCallID: c.ID, Content: c.result()}}}
			})
		},
		encode: encodeLangChain,
		decode: func(text json.RawMessage) llms.MessageContent { return decodeLangChain(t, text) },
	}
}
