// A trading agent on Anthropic's SDK. docs/go.md says how to run it, with a key or with none.
//
// Each line of input is a turn. An empty line only wakes the agent, /again asks for another reply,
// and /summarise replaces the history with a summary.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math/big"
	"os"
	"time"

	"github.com/anthropics/anthropic-sdk-go"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/local"
)

// thread is all that has to outlast the process.
type thread struct {
	Turn, Shares int
	Messages     []anthropic.MessageParam
	Asked        int // how many of the messages came before the last reply
}

type state struct {
	Turn      int                 `json:"turn"`
	Positions map[string]position `json:"positions"`
	Orders    any                 `json:"orders"`
}

type position struct {
	Qty  int      `json:"qty"`
	Mark *big.Rat `json:"mark"`
}

type agent struct {
	thread
	claude       anthropic.Client
	conversation *client.Conversation
	input        *bufio.Scanner
}

func main() {
	addr := flag.String("addr", "", "a shared frame service; without one, frames are made in this process")
	timeout := flag.Duration("timeout", 3*time.Second, "how long to wait for a frame")
	file := flag.String("thread", "", "a file that keeps the history from one run to the next")
	flag.Parse()
	if err := run(context.Background(), *addr, *timeout, *file); err != nil {
		log.Fatal(err)
	}
}

func connect(addr string, options ...client.Option) (*client.Client, error) {
	if addr == "" {
		return local.New(options...)
	}
	return client.New(addr, options...)
}

func run(ctx context.Context, addr string, timeout time.Duration, file string) error {
	frames, err := connect(addr, client.WithTimeout(timeout))
	if err != nil {
		return err
	}
	defer frames.Close()
	a := &agent{claude: anthropic.NewClient(), conversation: frames.Conversation(), input: bufio.NewScanner(os.Stdin)}
	defer a.conversation.Close()
	if err := a.load(file); err != nil {
		return err
	}
	for a.input.Scan() {
		err := a.takeTurn(ctx, a.input.Text())
		if errors.Is(err, client.ErrUnavailable) {
			// The model's copy of the state is out of date, so it must not act. The next turn tries again.
			fmt.Println("the model was not called:", err)
		} else if err != nil {
			return err
		}
		if err := a.save(file); err != nil {
			return err
		}
	}
	savings, err := frames.Savings(ctx)
	if err == nil {
		fmt.Println(savings)
	}
	return errors.Join(err, a.input.Err())
}

func (a *agent) takeTurn(ctx context.Context, line string) error {
	a.Turn++
	switch line {
	case "":
	case "/again":
		a.Messages = a.Messages[:a.Asked]
	case "/summarise":
		a.say("Summarise this conversation.")
	default:
		a.say(line)
	}
	news := client.Pane{Title: "news", Body: "Markets are calm.", Restates: []string{client.Anchor("positions", "BRK.B", "qty")}}
	reply, err := a.callModel(ctx, news)
	for err == nil && (reply.StopReason == anthropic.StopReasonToolUse || reply.StopReason == anthropic.StopReasonPauseTurn) {
		a.runTools(reply)
		// While a web search is open, only a system message can carry a frame. With no pane, ours holds no stranger's text.
		reply, err = a.callModel(ctx, client.AllowSystem())
	}
	if err == nil && line == "/summarise" { // The frames go too, so the next one will be a keyframe.
		a.Messages, a.Asked = nil, 1
		a.say("Summary: " + textOf(reply))
	}
	return err
}

func (a *agent) callModel(ctx context.Context, options ...client.FrameOption) (*anthropic.Message, error) {
	request := anthropic.MessageNewParams{
		Model: "claude-opus-5-5", MaxTokens: 4096, Messages: a.Messages,
		System: []anthropic.TextBlockParam{{Text: "You manage a portfolio."}},
		Tools: []anthropic.ToolUnionParam{
			anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: map[string]any{}}, "buy_one_brk_b"),
			{OfWebSearchTool20250305: &anthropic.WebSearchTool20250305Param{}},
		},
	}
	turn, err := client.Prepare(ctx, a.conversation, a.readState(), &request, client.Anthropic, options...)
	if err != nil {
		return nil, err
	}
	fmt.Printf("--- delta=%t reason=%s\n%s", turn.Frame.IsDelta, turn.Frame.Reason, turn.Frame.Text)
	reply, err := a.claude.Messages.New(ctx, turn.Request)
	if err != nil {
		return nil, err
	}
	turn.Observe(reply)
	fmt.Println("model:", textOf(reply))
	// Send turn.Request, but keep the messages of request: they have the frame, and no cache markers.
	a.Messages, a.Asked = append(request.Messages, reply.ToParam()), len(request.Messages)
	return reply, nil
}

// runTools asks the user about each call. The next frame can only follow all of their results.
func (a *agent) runTools(reply *anthropic.Message) {
	var results []anthropic.ContentBlockParamUnion
	for _, block := range reply.Content {
		if block.Type != "tool_use" {
			continue
		}
		fmt.Println("Buy a share of BRK.B? (y/n)")
		result := anthropic.NewToolResultBlock(block.ID, "The user said no.", true)
		if a.input.Scan() && a.input.Text() == "y" {
			a.Shares++
			result = anthropic.NewToolResultBlock(block.ID, "Bought.", false)
		}
		results = append(results, result)
	}
	if len(results) > 0 {
		a.Messages = append(a.Messages, anthropic.NewUserMessage(results...))
	}
}

func (a *agent) readState() state {
	return state{
		Turn: a.Turn,
		Positions: map[string]position{
			"BRK.B": {Qty: a.Shares, Mark: big.NewRat(48310, 100)},
			"SPY":   {Qty: -2, Mark: big.NewRat(61205, 100)},
		},
		Orders: client.Unknown, // The broker did not answer. An empty slice would say that there are none.
	}
}

func (t *thread) say(text string) {
	t.Messages = append(t.Messages, anthropic.NewUserMessage(anthropic.NewTextBlock(text)))
}

func (t *thread) load(file string) error {
	text, err := os.ReadFile(file)
	if file == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, t)
}

func (t *thread) save(file string) error {
	if file == "" {
		return nil
	}
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

func textOf(reply *anthropic.Message) (text string) {
	for _, block := range reply.Content {
		text += block.Text
	}
	return text
}
