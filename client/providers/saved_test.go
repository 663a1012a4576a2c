package providers

import (
	"encoding/json"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/tmc/langchaingo/llms"
)

// savedMessage is the JSON form of a message whose parts are interfaces. Bedrock's SDK has none of its own,
// and langchaingo cannot read thinking back from its own.
type savedMessage struct {
	Role  string
	Parts []savedPart
}

type savedPart struct {
	Kind, ID, Text string
	Signature      string
}

func bedrockCall(id string, kind types.ToolUseType) types.ContentBlock {
	return &types.ContentBlockMemberToolUse{Value: types.ToolUseBlock{ToolUseId: &id, Name: new("quote"), Type: kind, Input: document.NewLazyDocument(map[string]any{})}}
}

func bedrockResult(c call) types.ContentBlock { return bedrockResultOf(c.ID, c.result()) }

func bedrockResultOf(id, text string) types.ContentBlock {
	return &types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{
		ToolUseId: &id, Content: []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: text}},
	}}
}

func encodeBedrock(message types.Message) any {
	return savedMessage{string(message.Role), each(message.Content, func(block types.ContentBlock) savedPart {
		switch block := block.(type) {
		case *types.ContentBlockMemberToolUse:
			return savedPart{Kind: "call", ID: *block.Value.ToolUseId, Text: string(block.Value.Type)}
		case *types.ContentBlockMemberToolResult:
			return savedPart{Kind: "result", ID: *block.Value.ToolUseId, Text: block.Value.Content[0].(*types.ToolResultContentBlockMemberText).Value}
		case *types.ContentBlockMemberReasoningContent:
			thought := block.Value.(*types.ReasoningContentBlockMemberReasoningText).Value
			return savedPart{Kind: "thinking", Text: *thought.Text, Signature: *thought.Signature}
		}
		return savedPart{Text: block.(*types.ContentBlockMemberText).Value}
	})}
}

func decodeBedrock(t testing.TB, text json.RawMessage) types.Message {
	var saved savedMessage
	must(t, json.Unmarshal(text, &saved))
	return types.Message{Role: types.ConversationRole(saved.Role), Content: each(saved.Parts, func(part savedPart) types.ContentBlock {
		switch part.Kind {
		case "call":
			return bedrockCall(part.ID, types.ToolUseType(part.Text))
		case "result":
			return bedrockResultOf(part.ID, part.Text)
		case "thinking":
			return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberReasoningText{
				Value: types.ReasoningTextBlock{Text: &part.Text, Signature: &part.Signature},
			}}
		}
		return &types.ContentBlockMemberText{Value: part.Text}
	})}
}

func encodeLangChain(message llms.MessageContent) any {
	return savedMessage{string(message.Role), each(message.Parts, func(part llms.ContentPart) savedPart {
		switch part := part.(type) {
		case llms.ToolCall:
			return savedPart{Kind: "call", ID: part.ID}
		case llms.ToolCallResponse:
			return savedPart{Kind: "result", ID: part.ToolCallID, Text: part.Content}
		case llms.ThinkingContent:
			return savedPart{Kind: "thinking", Text: part.Thinking, Signature: part.Signature}
		}
		return savedPart{Text: part.(llms.TextContent).Text}
	})}
}

func decodeLangChain(t testing.TB, text json.RawMessage) llms.MessageContent {
	var saved savedMessage
	must(t, json.Unmarshal(text, &saved))
	return llms.MessageContent{Role: llms.ChatMessageType(saved.Role), Parts: each(saved.Parts, func(part savedPart) llms.ContentPart {
		switch part.Kind {
		case "call":
			return llms.ToolCall{ID: part.ID, Type: "function", FunctionCall: &llms.FunctionCall{Name: "quote", Arguments: "{}"}}
		case "result":
			return llms.ToolCallResponse{ToolCallID: part.ID, Content: part.Text}
		case "thinking":
			return llms.ThinkingContent{Thinking: part.Text, Signature: part.Signature}
		}
		return llms.TextContent{Text: part.Text}
	})}
}
