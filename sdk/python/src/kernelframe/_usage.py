"""What a provider's usage says of a prompt: its length, and how much came from the cache."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kernelframe._shapes import fields_of


class Usage(NamedTuple):
    prompt: int
    """All input tokens, cached or not."""
    cached: int
    """Those read from the cache."""


def read_usage(usage: object) -> Usage:
    """Each provider's field names are its own, so they tell which one it is."""
    fields = {name: value for name, value in fields_of(usage).items() if value is not None}
    if "prompt_tokens" in fields:
        return Usage(fields["prompt_tokens"], fields_of(fields.get("prompt_tokens_details")).get("cached_tokens") or 0)
    if "input_tokens_details" in fields:
        return Usage(fields["input_tokens"], fields_of(fields["input_tokens_details"]).get("cached_tokens") or 0)
    if "input_tokens" in fields:
        return _in_three(fields, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    if "inputTokens" in fields:
        return _in_three(fields, "inputTokens", "cacheWriteInputTokens", "cacheReadInputTokens")
    if "prompt_token_count" in fields:
        return Usage(fields["prompt_token_count"], fields.get("cached_content_token_count", 0))
    if "promptTokenCount" in fields:
        return Usage(fields["promptTokenCount"], fields.get("cachedContentTokenCount", 0))
    if any("token" in name.lower() for name in fields_of(usage)):  # as in a stream's chunk that has only the output's
        return Usage(0, 0)
    raise ValueError(
        f"this {type(usage).__qualname__} has no count of tokens: pass the response's usage, or Gemini's usage_metadata"
    )


def _in_three(fields: Mapping[str, Any], plain: str, written: str, read: str) -> Usage:
    """Anthropic and Bedrock leave cached tokens out of their input count."""
    return Usage(sum(fields.get(name, 0) for name in (plain, written, read)), fields.get(read, 0))
