package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kernelframe/kernelframe/client/internal/wire"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

const betaHeader = "anthropic-beta"

// Turn is one call of the model, ready to send.
type Turn[R any] struct {
	Request R // a shallow copy of the request, with the legend, the cache markers and any transient frame
	Frame   *Frame
	Stale   bool        // AllowStale let the turn go on without its frame
	Header  http.Header // what Request needs, if you send it yourself; an SDK's request carries it already

	conversation *Conversation
	memory       *pb.Observation // what the conversation remembered after this turn
	observed     atomic.Bool
}

// Prepare gets the frame for state, and returns the request to send. request points to the provider SDK's own
// struct, or to a map of the request's body. A kept frame is added to its list of messages, and nothing else in
// it changes. After an error it is unchanged. Prepare is a function because a method cannot have a type parameter.
func Prepare[R any](ctx context.Context, c *Conversation, state any, request *R, provider Provider, options ...FrameOption) (*Turn[R], error) {
	turn := &Turn[R]{conversation: c}
	var err error
	turn.Frame, err = c.turn(ctx, func(ctx context.Context) (*pb.PromptStreamResponse, error) {
		call := newRequest(pb.Action_ACTION_PREPARE, append([]FrameOption{provider}, options...))
		history, list, err := describe(request, call)
		if err != nil {
			return nil, because(ErrMessages, err)
		}
		response, err := c.ask(ctx, call, state, list)
		if err != nil {
			return nil, err
		}
		turn.Stale, turn.memory = response.GetStale(), c.memory.Load()
		if betas := response.GetBetas(); len(betas) > 0 {
			turn.Header = http.Header{}
			turn.Header.Set(betaHeader, strings.Join(betas, ","))
		}
		kept, err := applyKeep(list, response)
		if err != nil {
			return nil, err
		}
		if err := applySend(&turn.Request, wire.Of(*request), history, kept, response); errors.Is(err, wire.ErrNoAdapter) {
			return nil, because(ErrMessages, err)
		} else if err != nil {
			return nil, because(ErrMessages, fmt.Errorf("the request needs the legend and its cache markers, but %w; use the SDK's own type, or a map", err))
		}
		if fields, ok := any(*request).(wire.Object); ok { // in place, since the caller may hold the map under another name too
			fields[history] = kept.Interface()
			return response, nil
		}
		return response, assign(request, wire.Of(*request).With(history, kept))
	})
	if err != nil {
		return nil, err
	}
	return turn, nil
}

// describe tells call about the request, and returns the name of its list of messages, and the list.
func describe[R any](request *R, call *pb.PromptStreamRequest) (history string, list reflect.Value, err error) {
	if request == nil || reflect.TypeFor[R]().Kind() == reflect.Pointer {
		return "", list, fmt.Errorf("want a pointer to a request's struct or map, got %T, or nil", request)
	}
	body := wire.Of(*request)
	for _, history := range []string{"messages", "input", "contents"} {
		if list := body.Get(history).Slice(); list.IsValid() {
			call.Placing.NoClearAt = call.Placing.AllowSystem && !wire.TakesClearAt(list)
			call.RequestJson, err = body.With(history, nil).Settings(history)
			return history, list, err
		}
	}
	return "", list, errors.New(`the request needs a list in "messages", "input" or "contents", where frames can be kept`)
}

// applyKeep returns the list that the caller is to keep. It never writes to the old one.
func applyKeep(list reflect.Value, response *pb.PromptStreamResponse) (reflect.Value, error) {
	kept := wire.Messages{List: list}
	for _, edit := range response.GetKeep() {
		if err := kept.Apply(edit, edit.GetPath()); err != nil {
			return list, because(ErrMessages, err)
		}
	}
	fitted, err := wire.Of(kept.List).As(list.Type())
	if err != nil {
		return list, because(ErrMessages, fmt.Errorf("the frame has to be one more part of a message, but %w", err))
	}
	return fitted, nil
}

func applySend[R any](target *R, body wire.Value, history string, kept reflect.Value, response *pb.PromptStreamResponse) (err error) {
	sent := wire.Messages{List: kept.Slice3(0, kept.Len(), kept.Len())} // so that appending to either list leaves the other alone
	if len(response.GetLeaveOut()) > 0 {
		sent.Own(response.GetLeaveOut())
	}
	for _, edit := range response.GetSend() {
		if path := edit.GetPath(); len(path) > 1 && path[0] == history {
			err = sent.Apply(edit, path[1:])
		} else {
			body, err = body.Apply(edit, path)
		}
		if err != nil {
			return err
		}
	}
	for _, beta := range response.GetBetas() {
		if betas := body.Get(betaHeader); betas.IsList() && !slices.ContainsFunc(betas.Items(), func(own wire.Value) bool { return own.Text() == beta }) {
			body = body.With(betaHeader, betas.Splice(betas.Slice().Len(), betas.Slice().Len(), beta))
		}
	}
	return assign(target, body.With(history, sent.List))
}

func assign[R any](target *R, value wire.Value) error {
	fitted, err := value.As(reflect.TypeFor[R]())
	if err == nil {
		reflect.ValueOf(target).Elem().Set(fitted)
	}
	return err
}
