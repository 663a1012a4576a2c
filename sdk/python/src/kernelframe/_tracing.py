"""The caller's place in its trace, if it uses OpenTelemetry."""

import sys


def traceparent() -> str:
    """The current span in W3C form, or "". A program that has not imported OpenTelemetry has no span."""
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if current_span is None or not (span := current_span().get_span_context()).is_valid:
        return ""
    return f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"
