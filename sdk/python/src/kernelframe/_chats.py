"""A request with one tool on each provider's own SDK, as kernelframe.check makes it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from kernelframe._conversation import Provider

Request = dict[str, Any]
_TOOL = {"name": "quote", "description": "Gives the latest price."}
_SCHEMA = {"type": "object", "properties": {"symbol": {"type": "string"}}, "required": ["symbol"]}
_PRICE = "101.25"
_MOST_OUTPUT = 2048  # tokens, thinking included


class Answer(NamedTuple):
    response: object
    reply: list[Any]
    results: list[Any]
    """The messages that answer the reply's tool calls, if it has any."""
    cached: int | None
    """The tokens that were read from the cache."""


class Chat(NamedTuple):
    request: Request
    send: Callable[[Request], Answer]
    says: Callable[[str], object] = lambda text: {"role": "user", "content": text}


def _anthropic(sdk: Any, model: str, system: str) -> Chat:
    def send(request: Request) -> Answer:
        reply = sdk.messages.create(**request)
        ids = [block.id for block in reply.content if block.type == "tool_use"]
        results = _from_user("content", [{"type": "tool_result", "tool_use_id": id, "content": _PRICE} for id in ids])
        message = {"role": "assistant", "content": reply.content}
        return Answer(reply, [message], results, reply.usage.cache_read_input_tokens)

    tools = [_TOOL | {"input_schema": _SCHEMA}]
    return Chat({"model": model, "max_tokens": _MOST_OUTPUT, "system": system, "tools": tools, "messages": []}, send)


def _openai_chat(sdk: Any, model: str, system: str) -> Chat:
    """It has no tool, since OpenAI's newer models refuse one on this API while they reason."""

    def send(request: Request) -> Answer:
        completion = sdk.chat.completions.create(**request)
        details = getattr(completion.usage, "prompt_tokens_details", None)
        return Answer(completion, [completion.choices[0].message], [], details and details.cached_tokens)

    messages = [{"role": "system", "content": system}]
    return Chat({"model": model, "max_completion_tokens": _MOST_OUTPUT, "messages": messages}, send)


def _openai_responses(sdk: Any, model: str, system: str) -> Chat:
    def send(request: Request) -> Answer:
        response = sdk.responses.create(**request)
        ids = [item.call_id for item in response.output if item.type == "function_call"]
        results = [{"type": "function_call_output", "call_id": id, "output": _PRICE} for id in ids]
        return Answer(response, response.output, results, response.usage.input_tokens_details.cached_tokens)

    tools = [_TOOL | {"type": "function", "parameters": _SCHEMA, "strict": False}]
    request = {"model": model, "max_output_tokens": _MOST_OUTPUT, "instructions": system, "tools": tools, "input": []}
    return Chat(request, send)


def _gemini(sdk: Any, model: str, system: str) -> Chat:
    def send(request: Request) -> Answer:
        response = sdk.models.generate_content(**request)
        calls, cached = response.function_calls or [], response.usage_metadata.cached_content_token_count
        parts = [
            {"function_response": {"id": call.id, "name": call.name, "response": {"px": _PRICE}}} for call in calls
        ]
        return Answer(response, [response.candidates[0].content], _from_user("parts", parts), cached)

    tool = {"function_declarations": [_TOOL | {"parameters_json_schema": _SCHEMA}]}
    config = {"system_instruction": system, "max_output_tokens": _MOST_OUTPUT, "tools": [tool]}
    request = {"model": model, "config": config, "contents": []}
    return Chat(request, send, lambda text: {"role": "user", "parts": [{"text": text}]})


def _bedrock(sdk: Any, model: str, system: str) -> Chat:
    def send(request: Request) -> Answer:
        response = sdk.converse(**request)
        reply, cached = response["output"]["message"], response["usage"].get("cacheReadInputTokens")
        ids = [block["toolUse"]["toolUseId"] for block in reply["content"] if "toolUse" in block]
        blocks = [{"toolResult": {"toolUseId": id, "content": [{"text": _PRICE}]}} for id in ids]
        return Answer(response, [reply], _from_user("content", blocks), cached)

    request = {
        "modelId": model,
        "inferenceConfig": {"maxTokens": _MOST_OUTPUT},
        "system": [{"text": system}],
        "toolConfig": {"tools": [{"toolSpec": _TOOL | {"inputSchema": {"json": _SCHEMA}}}]},
        "messages": [],
    }
    return Chat(request, send, lambda text: {"role": "user", "content": [{"text": text}]})


def _from_user(key: str, parts: list[Any]) -> list[Any]:
    return [{"role": "user", key: parts}] if parts else []


# What pip calls the SDK, what makes its client from a base URL, and what starts a chat on that client.
CHATS: dict[Provider, tuple[str, Callable[[str | None], Any], Callable[[Any, str, str], Chat]]] = {
    "anthropic": ("anthropic", lambda url: import_module("anthropic").Anthropic(base_url=url), _anthropic),
    "openai-chat": ("openai", lambda url: import_module("openai").OpenAI(base_url=url), _openai_chat),
    "openai-responses": ("openai", lambda url: import_module("openai").OpenAI(base_url=url), _openai_responses),
    "gemini": (
        "google-genai",
        lambda url: import_module("google.genai").Client(http_options={"base_url": url}),
        _gemini,
    ),
    "bedrock": ("boto3", lambda url: import_module("boto3").client("bedrock-runtime", endpoint_url=url), _bedrock),
}
