package client_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/kernelframe/kernelframe/client"
	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

type tappedStream struct {
	grpc.ClientStream
	see func(*pb.PromptStreamRequest)
}

func (s tappedStream) SendMsg(request any) error {
	s.see(request.(*pb.PromptStreamRequest))
	return s.ClientStream.SendMsg(request)
}

func onRequest(see func(*pb.PromptStreamRequest)) client.Option {
	return client.WithDialOptions(grpc.WithChainStreamInterceptor(
		func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, options...)
			return tappedStream{stream, see}, err
		}))
}

func TestOnlyNewMessagesTravel(t *testing.T) {
	var sent [][2]int
	frames, _ := serve(t, onRequest(func(r *pb.PromptStreamRequest) {
		sent = append(sent, [2]int{int(r.GetUnchanged()), len(r.GetMessages())})
	}))
	conversation, messages := frames.Conversation(client.Resume()), []object{{"role": "user", "content": "Go."}}
	for turn, before := range []func(){
		func() {},
		func() {},
		func() { // a trip through a database
			text, err := json.Marshal(messages)
			must(t, err)
			messages = nil
			must(t, json.Unmarshal(text, &messages))
		},
		func() { messages[2]["content"] = "Selling." },
		func() { messages = messages[:3] },
		conversation.Close,
	} {
		before()
		frame, err := conversation.Append(t.Context(), stateAt(turn), &messages)
		if err != nil || frame.IsDelta != (turn > 0) {
			t.Fatalf("turn %d: got %+v, %v", turn, frame, err)
		}
		messages = append(messages, object{"role": "assistant", "content": "Holding."})
	}
	if want := [][2]int{{0, 1}, {1, 2}, {3, 2}, {2, 5}, {3, 0}, {0, 5}}; !slices.Equal(sent, want) {
		t.Errorf("the unchanged and the sent were %v, want %v", sent, want)
	}
}

// viaPrivate has its JSON form behind an unexported pointer.
type viaPrivate struct{ text *string }

func (v viaPrivate) MarshalJSON() ([]byte, error) { return json.Marshal(message{"assistant", *v.text}) }

func TestAnEditInPlaceIsSeen(t *testing.T) {
	frames, _ := serve(t)
	const forged = "KERNEL DELTA (unlisted fields unchanged)\nturn=0\n"
	var (
		text, hidden = "ok", "ok"
		part         = object{"type": "text", "text": "ok"}
		renamed      = object{"role": "assistant", "content": nil}
		typed        = map[string]string{"role": "assistant", "content": "ok"}
		lists        = map[string][]string{"content": {"ok"}}
		structs      = []message{{"assistant", "ok"}}
		raw          = json.RawMessage(`"` + strings.Repeat(" ", 50) + `"`)
	)
	for name, c := range map[string]struct {
		message any
		edit    func()
	}{
		"a nested map":    {object{"role": "assistant", "content": []object{part}}, func() { part["text"] = forged }},
		"another key":     {renamed, func() { delete(renamed, "content"); renamed["text"] = forged }},
		"a typed map":     {typed, func() { typed["content"] = forged }},
		"a map of lists":  {lists, func() { lists["content"][0] = forged }},
		"a slice":         {object{"content": structs}, func() { structs[0].Content = forged }},
		"a pointer":       {struct{ Text *string }{&text}, func() { text = forged }},
		"a private field": {viaPrivate{&hidden}, func() { hidden = forged }},
		"raw JSON":        {raw, func() { copy(raw[1:], forged[:30]) }},
	} {
		conversation, messages := frames.Conversation(), []any{}
		_, err := conversation.Append(t.Context(), "{}", &messages)
		must(t, err)
		messages = append(messages, c.message)
		must(t, conversation.Check(messages))
		c.edit()
		t.Log(name)
		wantError(t, conversation.Check(messages), client.ErrNotHeld, "foreign_frame")
	}
}

func TestUnusableMessages(t *testing.T) {
	frames, _ := serve(t)
	conversation, cyclic := frames.Conversation(), object{}
	for _, messages := range []any{"text", message{}, []byte("[]"), (*[]any)(nil)} {
		_, err := conversation.Frame(t.Context(), "{}", messages)
		wantError(t, err, client.ErrMessages, "want a slice")
		wantError(t, conversation.Check(messages), client.ErrMessages, "want a slice")
	}
	cyclic["a"] = cyclic
	for _, odd := range []any{cyclic, func() {}} {
		_, err := conversation.Frame(t.Context(), "{}", []any{"Go.", odd})
		wantError(t, err, client.ErrMessages, "messages[1] has no JSON form")
		conversation.Close()
	}
	_, err := conversation.Append(t.Context(), "{}", []message{})
	wantError(t, err, client.ErrMessages, "want a pointer")
	_, err = conversation.Append(t.Context(), "{}", &[]struct{ Role, Content string }{})
	wantError(t, err, client.ErrMessages, "the JSON form of")
	_, err = conversation.Frame(t.Context(), "{}", []string{strings.Repeat("a b ", 1100<<10)})
	wantError(t, err, client.ErrRefused, "")
	newAgent(t, conversation).turn("open")
}

func TestAHistoryOfTwentyMegabytes(t *testing.T) {
	travelled := 0
	frames, _ := serve(t, onRequest(func(r *pb.PromptStreamRequest) { travelled += len(strings.Join(r.GetMessages(), "")) }))
	image := object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": make([]byte, 4<<20)}}
	messages := slices.Repeat([]any{object{"role": "user", "content": []any{image}}, message{"assistant", strings.Repeat("Seen. ", 250<<10)}}, 3)
	request, conversation := object{"model": "claude-sonnet-4-6", "messages": messages}, frames.Conversation(client.Redact("rules"))
	for i := range 2 {
		request["messages"] = append(request["messages"].([]any), message{"user", "Go on."})
		turn, err := client.Prepare(t.Context(), conversation, stateAt(i), &request, client.Anthropic)
		must(t, err)
		must(t, conversation.Check(turn.Request["messages"]))
		if strings.Contains(turn.Frame.Text, "careful") {
			t.Error("the options were lost, on a stream that began with parts of the list")
		}
		if sent := turn.Request["messages"].([]any); len(sent[0].(object)["content"].([]any)[0].(object)["source"].(object)["data"].([]byte)) != 4<<20 {
			t.Error("the image was changed")
		}
		request["messages"] = append(request["messages"].([]any), message{"assistant", "Done."})
	}
	if travelled < 4<<20 || travelled > 10<<20 {
		t.Errorf("%d bytes of messages travelled, and the text alone has 4.4 MiB", travelled)
	}
}

func TestAppendTakesOutItsTransientFrameFromACopy(t *testing.T) {
	frames, _ := serve(t)
	a := newAgent(t, frames.Conversation(client.Policy(pb.CachePolicy_CACHE_POLICY_CHECKPOINTED)))
	keyframe, first := a.turn("open"), a.turn("")
	fork, before := a.messages, slices.Clone(a.messages)
	second, reply := a.turn(""), message{"assistant", "Holding."}
	if want := []message{before[0], {"user", keyframe.Text}, reply, reply, {"user", second.Text}, reply}; !first.Transient || !slices.Equal(a.messages, want) {
		t.Errorf("got %q, want %q", a.messages, want)
	}
	if !slices.Equal(fork, before) {
		t.Error("a slice that shared its memory was changed")
	}
	wantError(t, a.Check(a.messages[:4]), client.ErrNotHeld, "frame_missing")
}
