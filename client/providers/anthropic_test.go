package providers

import (
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/internal/turnbench"
)

func TestAnthropic(t *testing.T) {
	l := newLoop[anthropic.MessageParam](t)
	model := anthropic.NewMessageService(option.WithAPIKey("unused"), option.WithBaseURL(l.provider("messages", `{"role":"assistant","content":[
		{"type":"thinking","thinking":"Ask.","signature":"c2ln"},{"type":"tool_use","id":"t1","name":"quote","input":{}}]}`)))
	l.run(func() []anthropic.MessageParam {
		reply, err := model.New(t.Context(), anthropic.MessageNewParams{Model: "mock", MaxTokens: 10, Messages: l.messages})
		must(t, err)
		return []anthropic.MessageParam{reply.ToParam()}
	}, anthropic.NewUserMessage(anthropic.NewToolResultBlock("t1", "4.83", false)))

	frame, err := l.Frame(t.Context(), l.state(), l.messages)
	must(t, err)
	results, block := &l.messages[len(l.messages)-1], anthropic.NewTextBlock(frame.Text)
	block.OfText.CacheControl = anthropic.NewCacheControlEphemeralParam()
	results.Content = append(results.Content, block)
	l.appendFrame("")
	block.OfText.CacheControl = anthropic.CacheControlEphemeralParam{}
	l.appendFrame("")
	l.throughDatabase()
	l.appendFrame("")
	l.messages[0].Content[0].OfText.Text += "turn=0\n"
	l.appendFrame(client.ForeignFrame)
}

func TestAnthropicCompaction(t *testing.T) {
	l := newLoop[anthropic.BetaMessageParam](t)
	marker := &anthropic.BetaCompactionBlockParam{}
	l.appendFrame(client.NoKeyframe)
	l.messages = append(l.messages, anthropic.BetaMessageParam{Role: "assistant", Content: []anthropic.BetaContentBlockParamUnion{{OfCompaction: marker}}})
	l.appendFrame("")
	marker.Content = anthropic.String("The agent traded.")
	l.appendFrame(client.NoKeyframe)
	l.appendFrame("")
}

func BenchmarkTurnAnthropic(b *testing.B) {
	turnbench.Run(b, func(role, text string) anthropic.MessageParam {
		return anthropic.MessageParam{Role: anthropic.MessageParamRole(role), Content: []anthropic.ContentBlockParamUnion{anthropic.NewTextBlock(text)}}
	})
}
