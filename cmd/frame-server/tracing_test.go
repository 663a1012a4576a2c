package main

import (
	"encoding/hex"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/kernelframe/kernelframe/service"
	"github.com/kernelframe/kernelframe/testing/servertest"
)

func TestEachFrameIsASpanInItsCallersTrace(t *testing.T) {
	log, exports := slog.New(slog.DiscardHandler), make(chan []byte, 8)
	otlp := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exports <- body
	}))
	defer otlp.Close()
	for _, name := range []string{"TRACES_EXPORTER", "SDK_DISABLED", "EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_PROTOCOL"} {
		t.Setenv("OTEL_"+name, "")
	}
	if provider, _, _ := startTracing(log); provider != nil {
		t.Fatal("tracing is on though nothing asks for it")
	}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", otlp.URL)
	provider, flush, err := startTracing(log)
	if err != nil {
		t.Fatal(err)
	}
	parent := func(digit string) string {
		return "00-" + strings.Repeat(digit, 32) + "-" + strings.Repeat(digit, 16) + "-01"
	}
	stream, _ := servertest.Start(t, service.Config{Tracing: provider}).TryOpen(metadata.AppendToOutgoingContext(t.Context(), "traceparent", parent("a")))
	stream.Frame(servertest.JSON(`{"secret":"secret"}`))
	broken := servertest.JSON(`{"secret":1,"secret":2}`)
	broken.Traceparent = parent("b")
	_, _ = stream.Try(broken)
	flush()

	body, export, parents := <-exports, &collector.ExportTraceServiceRequest{}, ""
	if err := proto.Unmarshal(body, export); err != nil || strings.Contains(string(body), "secret") {
		t.Fatalf("%v: %v", err, export)
	}
	for _, span := range export.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
		parents += "00-" + hex.EncodeToString(span.GetTraceId()) + "-" + hex.EncodeToString(span.GetParentSpanId()) + "-01"
	}
	if parents != parent("a")+parent("b") {
		t.Errorf("the spans are %v", export)
	}
}
