package client_test

import (
	"reflect"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"
	"go.uber.org/goleak"

	"github.com/kernelframe/kernelframe/client"
	"github.com/kernelframe/kernelframe/client/local"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func connectLocally(t *testing.T, options ...client.Option) *client.Client {
	t.Helper()
	frames, err := local.New(append(options, client.WithTimeout(2*time.Minute))...)
	must(t, err)
	t.Cleanup(frames.Close)
	return frames
}

func TestALocalClientIsLikeOneWithAnAddress(t *testing.T) {
	remote, _ := serve(t)
	var seen [2][]any
	for i, frames := range []*client.Client{remote, connectLocally(t, client.WithTLS(nil), client.WithToken("unused"))} {
		a := newAgent(t, frames.Conversation())
		seen[i] = append(seen[i], a.turn("open"), a.turn(""))
		a.messages = a.messages[:1]
		seen[i] = append(seen[i], a.turn("not_held"))
		a.Conversation = frames.Conversation(client.Resume())
		seen[i] = append(seen[i], a.turn(""))
		large, err := frames.Keyframe(t.Context(), servertest.Long(1<<20))
		must(t, err)
		seen[i] = append(seen[i], large)
		for _, state := range []string{`{"a":1,"a":2}`, servertest.Long(5 << 20)} {
			_, err := frames.Keyframe(t.Context(), state)
			wantError(t, err, client.ErrRefused, "")
			seen[i] = append(seen[i], err.Error())
		}
	}
	for i := range seen[0] {
		if !reflect.DeepEqual(seen[0][i], seen[1][i]) {
			t.Errorf("step %d differs: %.200v and %.200v", i, seen[0][i], seen[1][i])
		}
	}
}

func TestALocalServerEndsWithItsClient(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	frames := connectLocally(t)
	newAgent(t, frames.Conversation()).turn("open")
	frames.Close()
	_, err := frames.Keyframe(t.Context(), "{}")
	wantError(t, err, client.ErrClosed, "")
}

func TestEachFrameJoinsTheSpanOfItsCall(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	otel.SetTracerProvider(provider)
	defer otel.SetTracerProvider(noop.NewTracerProvider())
	conversation := connectLocally(t).Conversation()
	for turn := range 2 {
		spans.Reset()
		ctx, caller := provider.Tracer("agent").Start(t.Context(), "turn")
		_, err := conversation.Frame(ctx, stateAt(turn), []string{})
		must(t, err)
		servertest.Eventually(t, "a span", func() bool { return len(spans.Ended()) > 0 })
		if parent := spans.Ended()[0].Parent(); !parent.WithRemote(false).Equal(caller.SpanContext()) {
			t.Errorf("the parent is %v, not %v", parent, caller.SpanContext())
		}
	}
}
