package mockprovider_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/kernelframe/kernelframe/internal/notation"
	"github.com/kernelframe/kernelframe/testing/mockprovider"
)

func serve(tb testing.TB, server *mockprovider.Server, url string, body []byte) {
	tb.Helper()
	response := httptest.NewRecorder()
	server.ServeHTTP(response, httptest.NewRequest(http.MethodPost, url, bytes.NewReader(body)))
	if response.Code != http.StatusOK {
		tb.Fatal(response.Body)
	}
}

func TestALeanLogWithNoSocket(t *testing.T) {
	server := mockprovider.New()
	session := server.Session("lean")
	session.Configure(mockprovider.Settings{LeanLog: true})
	body, err := json.Marshal(claude(binding, keyframeMessage, deltaMessage).body)
	must(t, err)
	serve(t, server, session.URL+messagesPath, body)
	serve(t, server, session.URL+messagesPath, body)
	first, last := session.Log()[0], session.Last()
	equal(t, []any{len(first.Body), first.Frames, first.Kernel}, []any{0, []string{}, ""})
	equal(t, []any{first.Digest, first.Bill.Input}, []any{last.Digest, last.Bill.Input})
	equal(t, []any{string(last.Body), last.Kernel}, []any{string(body), composed})
}

// A request of 1 MB, nearly all of which the session has seen before.
func BenchmarkALongHistory(b *testing.B) {
	messages := []any{keyframeMessage}
	for i := range 600 {
		messages = append(messages, says("assistant", fmt.Sprint(i, words(300))), turn("user", text("hi"), text(fmt.Sprintf("%sb=%d\n", notation.DeltaLead, i))))
	}
	body, _ := json.Marshal(claude(binding, messages...).with("cache_control", automatic).body)
	server := mockprovider.New()
	server.Session("").Configure(mockprovider.Settings{LeanLog: true})
	serve(b, server, messagesPath, body)
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		serve(b, server, messagesPath, body)
	}
}
