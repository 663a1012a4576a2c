package client

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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
		s.Turns, turns, 100*math.Abs(1-s.Billed/s.Baseline), direction, humanize.Commaf(math.Round(s.Billed)), humanize.Commaf(math.Round(s.Baseline)))
}

// Savings returns the sum over every turn that has been observed on this client.
func (c *Client) Savings(ctx context.Context) (Savings, error) {
	ctx, cancel := c.bound(ctx)
	defer cancel()
	_, unpriced := c.account.read()
	for ; unpriced > 0; unpriced -= maxCarried {
		if _, err := c.once(ctx, newRead()); err != nil {
			return Savings{}, err
		}
	}
	total, _ := c.account.read()
	return total, nil
}

const (
	maxQueued  = 4096 // beyond it the oldest observations are dropped
	maxCarried = 256  // by one request
)

// account has the observations that wait for a request to take them to the server, and the sum of those that it has priced.
type account struct {
	carrier *semaphore.Weighted // held by the one request that has observations on their way

	mu      sync.Mutex
	queue   []*pb.Observation
	carried int
	total   Savings
}

func (a *account) enqueue(observed *pb.Observation) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queue = append(a.queue[max(len(a.queue)+1-maxQueued, 0):], observed)
}

// load gives request the oldest observations, and reports whether it must then be settled. A turn never
// waits for the carrier. A request that only reads does, so that Savings misses none that are on their way.
func (a *account) load(ctx context.Context, request *pb.PromptStreamRequest) bool {
	if _, unpriced := a.read(); unpriced == 0 || !a.carrier.TryAcquire(1) && (request.Action != pb.Action_ACTION_READ || a.carrier.Acquire(ctx, 1) != nil) {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.carried = min(len(a.queue), maxCarried)
	request.Observations, a.queue = slices.Clip(a.queue[:a.carried]), a.queue[a.carried:]
	return true
}

func (a *account) settle(request *pb.PromptStreamRequest, response *pb.PromptStreamResponse, err error) {
	defer a.carrier.Release(1)
	a.mu.Lock()
	defer a.mu.Unlock()
	if response == nil && status.Code(err) != codes.ResourceExhausted { // or they could make every later request too large
		a.queue = append(request.Observations, a.queue...)
	}
	priced := response.GetSavings()
	a.carried, a.total = 0, Savings{a.total.Billed + priced.GetBilled(), a.total.Baseline + priced.GetBaseline(), a.total.Turns + int(priced.GetTurns())}
}

func (a *account) read() (total Savings, unpriced int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.total, len(a.queue) + a.carried
}
