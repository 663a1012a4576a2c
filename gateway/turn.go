package gateway

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/kernel"
	"github.com/kernelframe/kernelframe/prompt"
)

// sentTurn is what is needed of a turn when its response comes.
type sentTurn struct {
	key    string
	id     uint64
	memory prompt.Memory
	betas  []string

	// For shadow mode.
	state      string
	sameSystem bool
}

// takeTurn puts a thread's frames back in a request, adds this turn's, and stores that before anything is sent.
func (x *relay) takeTurn(r *http.Request, body *prompt.Body, state *carried, size int) error {
	ctx, key, now := r.Context(), x.keyOf(x.Exchange, r, x.upstream, state.Thread), x.config.Now()
	request, err := state.request(x.Provider)
	if err != nil {
		return err
	}
	t := x.threads.take(key)
	if err := x.storeError(t.load(ctx, x.store)); err != nil {
		return err
	} else if err := x.body.hold(2 * t.recordBytes); err != nil {
		return err
	}
	messages := body.Messages()
	next, isPrefill := t.locate(x.Provider, messages, request.Placing.Prefill)
	path := t.pathTo(next.Parent)
	var lost []int
	for _, earlier := range path {
		if err := body.Restore(earlier.keep); err != nil {
			return err
		}
		lost, size = append(lost, earlier.Lost...), size+earlier.keptBytes
	}
	request.Unchanged, request.Messages = t.news(body.Messages())
	request.RequestJson, request.Memory = string(body.Settings()), t.memory
	request.Turn.Clock = &pb.Clock{Vantage: timestamppb.New(now)}
	placing := request.Placing
	placing.Model, placing.Prefill, placing.PythonSdk = cmp.Or(placing.Model, x.model), isPrefill, false
	placing.Unbound = body.Moved(append(lost, next.Lost...))
	response, err := x.Answer(ctx, &t.Thread, request)
	if bad, ok := errors.AsType[*kernel.InputError](err); ok && bad.Place == "memory" { // another release wrote it
		request.Memory = nil
		response, err = x.Answer(ctx, &t.Thread, request)
	}
	if err != nil {
		return err
	}
	x.warn(response)
	keep := editsOf(response.Keep)
	send, err := body.Finish(make([]byte, 0, size+len(response.Frame.Text)*5/4+4<<10), keep, response.LeaveOut, editsOf(response.Send))
	if err != nil {
		return err
	}
	next.ID, next.Memory = rand.Uint64()|1, response.Memory
	for _, edit := range keep {
		next.Keep = append(next.Keep, storedEdit{edit.Operation, edit.Path, edit.Value})
	}
	if t.Memory.Quote.IsUnseen { // the provider keeps these frames, which mean nothing without those before them
		next = record{Memory: response.Memory}
	}
	if err := x.storeError(t.save(ctx, x.store, next, path, now, x.config.TTL)); err != nil {
		return err
	}
	x.turn = &sentTurn{key: key, id: next.ID, memory: t.Memory, sameSystem: t.around == state.around}
	t.around = state.around
	if x.threads.put(t); x.config.Shadow {
		x.turn.state = string(state.State)
		return x.Hold(len(x.turn.state))
	}
	x.turn.betas, x.outgoing = response.Betas, send
	return x.body.hold(cap(send) - x.body.held)
}

func editsOf(given []*pb.Edit) []prompt.Edit {
	edits := make([]prompt.Edit, len(given))
	for i, edit := range given {
		edits[i] = prompt.Edit{Operation: prompt.Operation(edit.Operation), Path: edit.Path, Value: jsontext.Value(edit.ValueJson)}
	}
	return edits
}

// warn logs each cause once for each caller, who sees nothing of it.
func (x *relay) warn(response *pb.PromptStreamResponse) {
	warnings := response.Warnings
	if len(response.Frame.Unmatched) > 0 { // the patterns may name keys of the state
		warnings = append(slices.Clip(warnings), &pb.Warning{Cause: "unmatched", After: 1,
			Message: "a pattern in keys, omit, redact or round matches nothing in a state; /v1/prepare says which"})
	}
	for _, w := range warnings {
		count, _ := x.warned.LoadOrStore([2]string{x.Caller, w.Cause}, new(atomic.Uint32))
		if count.(*atomic.Uint32).Add(1) == w.After {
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
	x.note(ctx, record{Answers: x.turn.id, Signature: reply.Signature, Memory: memory.Encode()})
}

// note stores something of a response. If that fails, the next turn is dearer or goes without this one's thinking.
func (x *relay) note(ctx context.Context, r record) {
	r.At = x.config.Now().UnixNano()
	_ = x.storeError(x.store.append(ctx, x.turn.key, r.appendLine(nil), false))
}
