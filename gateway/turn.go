package gateway

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/prompt"
)

// sentTurn is what is needed of a turn when its response comes.
type sentTurn struct {
	key    string
	id     uint64 // 0 if its thinking may not go to a model that binds it
	memory prompt.Memory
	betas  []string

	// For shadow mode.
	state      string
	sameSystem bool
}

// takeTurn does nothing unless the request has a tag or fields. It puts the thread's frames back, adds this turn's, and
// stores that before anything is sent.
func (x *relay) takeTurn(r *http.Request, body *prompt.Body, fields [][]byte, size int) error {
	state, err := takeState(body, fields)
	if state == nil {
		return err
	} else if strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-") {
		return invalid("a request that is signed with SigV4 cannot be changed: use a Bedrock API key")
	}
	ctx, key, now := r.Context(), x.keyOf(x.Exchange, r, x.upstream, state.Thread), x.config.Now()
	request, err := state.request(x.Provider)
	if err != nil {
		return err
	}
	t := &thread{key: key}
	if !x.counts { // counting leaves the thread as it is
		t = x.threads.take(key)
	}
	if err := x.storeError(t.load(ctx, x.store)); err != nil {
		return err
	} else if err := x.hold(2 * t.recordBytes); err != nil {
		return err
	}
	messages := body.Messages()
	next, isPrefill := t.locate(x.Provider, request.Turn.Options.Redact, messages, request.Placing.Prefill)
	path := t.pathTo(next.Parent)
	var lost []int
	for _, earlier := range path {
		if err := body.Restore(earlier.Keep); err != nil {
			return err
		}
		lost, size = append(lost, earlier.Lost...), size+earlier.keptBytes
	}
	messages = body.Messages()
	unchanged, placing := t.countUnchanged(messages), request.Placing
	request.Unchanged, request.RequestJson, request.Turn.Clock = uint32(unchanged), string(body.Settings()), &pb.Clock{Vantage: timestamppb.New(now)}
	placing.Model, placing.Prefill, placing.PythonSdk, placing.Unbound = cmp.Or(placing.Model, x.model), isPrefill, false, nil
	for _, at := range body.Moved(append(lost, next.Lost...)) {
		placing.Unbound = append(placing.Unbound, uint32(at))
	}
	t.Memory, _ = prompt.DecodeMemory(t.memory) // one that another release wrote is a dearer turn at worst
	turn, err := x.Prepare(ctx, &t.Thread, request, messages[unchanged:])
	if err != nil {
		return err
	}
	x.warn(turn)
	size = roundUp(size + len(turn.Frame.Text)*5/4 + 4<<10)
	if err := x.hold(size); err != nil {
		return err
	}
	send, err := body.Finish(buffers.empty(size), turn)
	if err != nil {
		return err
	}
	if !t.Memory.Quote.IsUnseen { // or else the provider keeps the frame, which means nothing without those before it
		next.ID, next.Keep = rand.Uint64()|1, turn.Keep
	}
	sent := &sentTurn{key: key, memory: t.Memory, sameSystem: t.around == state.around}
	if turn.MayBind {
		sent.id = next.ID
	}
	if !x.counts {
		if err := x.storeError(t.save(ctx, x.store, next, path, now, x.config.TTL)); err != nil {
			return err
		}
		t.around = state.around
		x.threads.put(t)
	}
	if x.turn = sent; x.config.Shadow {
		buffers.Put(send)
		sent.state = string(state.State)
		return x.Hold(len(sent.state))
	}
	buffers.Put(x.outgoing)
	sent.betas, x.outgoing = turn.Betas, send
	return x.hold(cap(send) - x.held)
}

// warn logs each cause once for each caller, who sees nothing of it.
func (x *relay) warn(turn *prompt.Turn) {
	warnings := turn.Warnings
	if len(turn.Frame.Unmatched) > 0 { // the patterns may name keys of the state
		warnings = append(slices.Clip(warnings), prompt.Warning{Cause: "unmatched", After: 1,
			Message: "a pattern in keys, omit, redact or round matches nothing in a state; /v1/prepare says which"})
	}
	for _, w := range warnings {
		count, _ := x.warned.LoadOrStore([2]string{x.Caller, w.Cause}, new(atomic.Uint32))
		if count.(*atomic.Uint32).Add(1) == uint32(w.After) {
			x.limits.Log.Warn(w.Message, "caller", x.Caller, "cause", w.Cause)
		}
	}
}

// observe prices a turn, and stores what the plan has learnt from its response.
func (x *relay) observe(ctx context.Context, reply *prompt.Reply) {
	memory, response := &x.turn.memory, reply.End()
	if x.config.Shadow {
		x.CountSavings(memory.Model(), memory.Foretell(response, x.turn.state, x.turn.sameSystem), true)
	} else {
		x.CountSavings(memory.Model(), memory.Observe(response), false)
	}
	x.note(ctx, slices.Concat([]byte("\n"+memoryLead), memory.Encode()), reply.Signature)
}

// note stores something of a response. If that fails, the next turn is dearer or goes without this one's thinking.
func (x *relay) note(ctx context.Context, lines []byte, signature uint64) {
	r := record{Answers: x.turn.id, Signature: signature, At: x.config.Now().UnixNano()}
	_ = x.storeError(x.store.append(ctx, x.turn.key, r.appendLine(lines), false))
}
