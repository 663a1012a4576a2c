package client_test

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/kernelframe/kernelframe/client"
)

func TestCutsReachEveryStreamAndAMisspeltOneWarnsOnce(t *testing.T) {
	var log strings.Builder
	frames, _ := serve(t, client.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	state := map[string]any{"token": "hunter2", "noise": "static", "price": 1.23456}
	omit, round := client.Omit("noise"), client.Round(map[string]uint32{"price": 2})
	redact, misspelt := client.Redact("token"), client.Redact("tokne")
	wantCut := func(frame *client.Frame, err error) {
		t.Helper()
		must(t, err)
		if strings.Contains(frame.Text, "hunter2") || strings.Contains(frame.Text, "static") ||
			!strings.Contains(frame.Text, "price=1.23\n") || !slices.Equal(frame.Unmatched, []string{"redact: tokne"}) {
			t.Errorf("got %+v", frame)
		}
	}
	wantCut(frames.Keyframe(t.Context(), state, omit, redact, misspelt, round))
	conversation := frames.Conversation(omit, redact, misspelt, round)
	wantCut(conversation.Frame(t.Context(), state, []string{}))
	conversation.Close()
	wantCut(conversation.Frame(t.Context(), state, []string{}))
	request := map[string]any{"truncation": "auto", "input": []any{}}
	turn, err := client.Prepare(t.Context(), conversation, state, &request, client.OpenAIResponses)
	must(t, err)
	wantCut(turn.Frame, nil)
	if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "redact: tokne") {
		t.Errorf("logged %q", log.String())
	}
}

var errQuotesValue = errors.New("bad token hunter2")

type quotesItsValue struct{}

func (quotesItsValue) MarshalText() ([]byte, error) { return nil, errQuotesValue }

func TestAMarshalMethodsMessageStaysOutOfTheError(t *testing.T) {
	frames, _ := serve(t)
	_, err := frames.Keyframe(t.Context(), map[string]any{"token": quotesItsValue{}})
	wantError(t, err, errQuotesValue, "state.token")
	if strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestWhereAnythingIsHiddenAnErrorNamesNoKeyBeneathTheTopLevel(t *testing.T) {
	frames, _ := serve(t)
	state := object{"a.b": []any{struct{ Logins map[path]any }{map[path]any{"hunter2": object{"at": func() {}}}}}}
	_, err := frames.Keyframe(t.Context(), state)
	wantError(t, err, client.ErrState, `state."a.b"[0].Logins.hunter2.at: func() has no JSON form`)
	const cut = `state."a.b" (or beneath it): func() has no JSON form`
	for _, pattern := range []string{`*.*.Logins`, `"A.B".logins`} { // the server matches in any letter case, and through lists
		_, err = frames.Keyframe(t.Context(), state, client.Omit(pattern))
		wantError(t, err, client.ErrState, cut)
		_, err = frames.Conversation(client.Redact(pattern)).Frame(t.Context(), state, nil)
		wantError(t, err, client.ErrState, cut)
	}
}
