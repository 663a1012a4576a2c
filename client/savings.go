package client

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// Savings compares the input of a client's observed turns, in tokens weighted by their price.
type Savings struct {
	Billed   float64 // what the provider billed
	Baseline float64 // what it would have billed with the state as JSON at the end of each request
	Turns    int
}

func (s Savings) String() string {
	if s.Turns == 0 || s.Baseline == 0 {
		return "No turn has been observed yet: pass each response to turn.Observe."
	}
	turns, direction := "turns", "less"
	if s.Turns == 1 {
		turns = "turn"
	}
	if s.Billed > s.Baseline {
		direction = "more"
	}
	return fmt.Sprintf("Over %d %s the input cost %.0f%% %s than with the state as JSON (%s against %s price-weighted tokens).",
		s.Turns, turns, 100*math.Abs(1-s.Billed/s.Baseline), direction, whole(s.Billed), whole(s.Baseline))
}

// whole writes a number as in 182,340.
func whole(number float64) string {
	digits := fmt.Sprintf("%.0f", number)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Savings returns the sum over every turn that has been observed on this client.
func (c *Client) Savings(ctx context.Context) (Savings, error) {
	for deadline := c.deadline(ctx); ; {
		total, waiting := c.account.read()
		if !waiting {
			return total, nil
		}
		if _, err := c.once(ctx, deadline, &pb.PromptStreamRequest{Action: pb.Action_ACTION_READ}); err != nil {
			return Savings{}, err
		}
	}
}

const (
	maxQueued  = 4096 // beyond it the oldest observations are dropped
	maxCarried = 256  // by one request
)

// account has the observations that wait for a request to take them to the server, and the sum of those that it has priced.
type account struct {
	mu    sync.Mutex
	queue []*pb.Observation
	total Savings
}

func (a *account) enqueue(observations ...*pb.Observation) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queue = append(a.queue, observations...)
	a.queue = a.queue[max(len(a.queue)-maxQueued, 0):]
}

func (a *account) take() []*pb.Observation {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := slices.Clip(a.queue[:min(len(a.queue), maxCarried)])
	a.queue = a.queue[len(taken):]
	return taken
}

func (a *account) add(priced *pb.Savings) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.total = Savings{a.total.Billed + priced.GetBilled(), a.total.Baseline + priced.GetBaseline(), a.total.Turns + int(priced.GetTurns())}
}

func (a *account) read() (total Savings, waiting bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.total, len(a.queue) > 0
}
