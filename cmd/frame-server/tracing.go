package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// otlpSetting returns a standard variable, in its form for traces if that is set.
func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// startTracing returns nil unless OpenTelemetry's standard variables ask for OTLP. Flush sends what is left.
func startTracing(log *slog.Logger) (_ trace.TracerProvider, flush func(), err error) {
	ctx, chosen := context.Background(), os.Getenv("OTEL_TRACES_EXPORTER")
	asked := strings.Contains(chosen, "otlp") || chosen == "" && otlpSetting("ENDPOINT") != ""
	if !asked || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, func() {}, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing failed", "error", err) }))
	var exporter sdktrace.SpanExporter
	if otlpSetting("PROTOCOL") == "grpc" {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("OpenTelemetry: %w", err)
	}
	// A malformed variable has been logged, and the rest of the resource still stands.
	about, _ := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "kernelframe")), resource.WithFromEnv())
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(about))
	return provider, func() {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = provider.Shutdown(ctx) // a collector that is away must not hold up the exit
	}, nil
}
