// An agent loop with a stand-in for the model. Run it with: go run ./examples/go
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/big"
	"time"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/local"
)

type state struct {
	WakesLeft int                 `json:"wakes_left"`
	Positions map[string]position `json:"positions"`
	Orders    any                 `json:"orders"`
}

type position struct {
	Qty  int      `json:"qty"`
	Mark *big.Rat `json:"mark"`
}

// request could as well be a struct of a provider's SDK, such as openai.ChatCompletionNewParams.
type request struct {
	Model    string    `json:"model"`
	Messages []message `json:"messages"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func main() {
	addr := flag.String("addr", "", "a shared frame service; without one, frames are made in this process")
	timeout := flag.Duration("timeout", 3*time.Second, "how long to wait for a frame")
	flag.Parse()
	if err := run(context.Background(), *addr, *timeout); err != nil {
		log.Fatal(err)
	}
}

func connect(addr string, options ...client.Option) (*client.Client, error) {
	if addr == "" {
		return local.New(options...)
	}
	return client.New(addr, options...)
}

func run(ctx context.Context, addr string, timeout time.Duration) error {
	frames, err := connect(addr, client.WithTimeout(timeout))
	if err != nil {
		return err
	}
	defer frames.Close()
	conversation := frames.Conversation()
	defer conversation.Close()

	chat := request{"gpt-5.6", []message{{"system", "You manage a portfolio."}}}
	for wake := range 5 {
		if len(chat.Messages) > 5 { // The history is summarised. The client notices, and asks for a keyframe.
			chat.Messages = append(chat.Messages[:1], message{"user", "Summary: you have held all morning."})
		}
		err := takeTurn(ctx, conversation, readState(wake), &chat)
		if errors.Is(err, client.ErrUnavailable) {
			// The model's copy of the state is out of date, so it must not act. The next wake tries again.
			fmt.Printf("wake %d skipped, and the model was not called: %v\n", wake, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func takeTurn(ctx context.Context, conversation *client.Conversation, now state, chat *request) error {
	turn, err := client.Prepare(ctx, conversation, now, chat, client.OpenAIChat,
		client.Pane{Title: "news", Body: "Markets are calm.", Restates: []string{client.Anchor("positions", "BRK.B", "qty")}})
	if err != nil {
		return err
	}
	// Anything that trims or rewrites the messages goes before the check.
	if err := conversation.Check(turn.Request.Messages); err != nil {
		return err
	}
	fmt.Printf("--- delta=%t reason=%s\n%s", turn.Frame.IsDelta, turn.Frame.Reason, turn.Frame.Text)
	// Send turn.Request, but keep the reply in chat. With a real model, pass its usage to turn.Observe.
	chat.Messages = append(chat.Messages, callModel(turn.Request))
	return nil
}

func readState(wake int) state {
	return state{
		WakesLeft: 12 - wake,
		Positions: map[string]position{
			"BRK.B": {Qty: 5, Mark: big.NewRat(48310+int64(wake), 100)},
			"SPY":   {Qty: -2, Mark: big.NewRat(61205, 100)},
		},
		Orders: client.Unknown, // The broker did not answer. An empty slice would say that there are none.
	}
}

func callModel(request) message { return message{"assistant", "Holding."} }
