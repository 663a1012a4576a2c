"""A conversation with one tool on each provider's own SDK, as kernelframe.check holds it."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, ClassVar

from kernelframe._conversation import Provider

_TOOL = {"name": "quote", "description": "Gives the latest price."}
_SCHEMA = {"type": "object", "properties": {"symbol": {"type": "string"}}, "required": ["symbol"]}
_RESULT = "101.25"
_MOST_OUTPUT = 2048  # tokens, thinking included


class Chat(ABC):
    package: ClassVar[str]
    """What pip calls the SDK."""

    def __init__(self, sdk: Any, model: str, system: str) -> None:
        self.sdk = sdk
        self.model = model
        self.system = system
        self.history: list[Any] = []
        self.calls: list[Any] = []  # the latest reply's tool calls
        self.cached: int | None = None  # the tokens of the latest request that were read from the cache

    @staticmethod
    @abstractmethod
    def connect(base_url: str | None) -> Any:
        """The SDK's client, which finds its credentials in its usual way."""

    @abstractmethod
    def request(self) -> dict[str, Any]: ...

    @abstractmethod
    def send(self, request: dict[str, Any]) -> object:
        """Adds the reply to the history, and returns the response."""

    @abstractmethod
    def answer_calls(self, output: str = _RESULT) -> None: ...

    def say(self, text: str) -> None:
        self.history.append({"role": "user", "content": text})


class AnthropicChat(Chat):
    package = "anthropic"

    @staticmethod
    def connect(base_url: str | None) -> Any:
        return import_module("anthropic").Anthropic(base_url=base_url)

    def request(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "max_tokens": _MOST_OUTPUT,
            "system": self.system,
            "tools": [_TOOL | {"input_schema": _SCHEMA}],
            "messages": self.history,
        }

    def send(self, request: dict[str, Any]) -> object:
        reply = self.sdk.messages.create(**request)
        self.history.append({"role": "assistant", "content": reply.content})
        self.calls = [block for block in reply.content if block.type == "tool_use"]
        self.cached = reply.usage.cache_read_input_tokens
        return reply

    def answer_calls(self, output: str = _RESULT) -> None:
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": output} for call in self.calls]
        self.history.append({"role": "user", "content": results})


class OpenAIChat(Chat):
    package = "openai"

    @staticmethod
    def connect(base_url: str | None) -> Any:
        return import_module("openai").OpenAI(base_url=base_url)

    def request(self) -> dict[str, Any]:
        if not self.history or self.history[0]["role"] != "system":
            self.history.insert(0, {"role": "system", "content": self.system})
        # It has no tool, since OpenAI's newer models refuse one on this API while they reason.
        return {"model": self.model, "max_completion_tokens": _MOST_OUTPUT, "messages": self.history}

    def send(self, request: dict[str, Any]) -> object:
        completion = self.sdk.chat.completions.create(**request)
        self.history.append(completion.choices[0].message)
        self.calls = completion.choices[0].message.tool_calls or []
        self.cached = getattr(getattr(completion.usage, "prompt_tokens_details", None), "cached_tokens", None)
        return completion

    def answer_calls(self, output: str = _RESULT) -> None:
        self.history += [{"role": "tool", "tool_call_id": call.id, "content": output} for call in self.calls]


class ResponsesChat(Chat):
    package = "openai"
    connect = staticmethod(OpenAIChat.connect)

    def request(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "max_output_tokens": _MOST_OUTPUT,
            "instructions": self.system,
            "tools": [_TOOL | {"type": "function", "parameters": _SCHEMA, "strict": False}],
            "input": self.history,
        }

    def send(self, request: dict[str, Any]) -> object:
        response = self.sdk.responses.create(**request)
        self.history += response.output
        self.calls = [item for item in response.output if item.type == "function_call"]
        self.cached = response.usage.input_tokens_details.cached_tokens
        return response

    def answer_calls(self, output: str = _RESULT) -> None:
        self.history += [
            {"type": "function_call_output", "call_id": call.call_id, "output": output} for call in self.calls
        ]


class GeminiChat(Chat):
    package = "google-genai"

    @staticmethod
    def connect(base_url: str | None) -> Any:
        return import_module("google.genai").Client(http_options={"base_url": base_url})

    def request(self) -> dict[str, Any]:
        tool = {"function_declarations": [_TOOL | {"parameters_json_schema": _SCHEMA}]}
        config = {"system_instruction": self.system, "max_output_tokens": _MOST_OUTPUT, "tools": [tool]}
        return {"model": self.model, "config": config, "contents": self.history}

    def send(self, request: dict[str, Any]) -> object:
        response = self.sdk.models.generate_content(**request)
        self.history.append(response.candidates[0].content)
        self.calls = response.function_calls or []
        self.cached = response.usage_metadata.cached_content_token_count
        return response

    def answer_calls(self, output: str = _RESULT) -> None:
        results = [{"id": call.id, "name": call.name, "response": {"output": output}} for call in self.calls]
        self.history.append({"role": "user", "parts": [{"function_response": result} for result in results]})

    def say(self, text: str) -> None:
        self.history.append({"role": "user", "parts": [{"text": text}]})


class BedrockChat(Chat):
    package = "boto3"

    @staticmethod
    def connect(base_url: str | None) -> Any:
        return import_module("boto3").client("bedrock-runtime", endpoint_url=base_url)

    def request(self) -> dict[str, Any]:
        return {
            "modelId": self.model,
            "inferenceConfig": {"maxTokens": _MOST_OUTPUT},
            "system": [{"text": self.system}],
            "toolConfig": {"tools": [{"toolSpec": _TOOL | {"inputSchema": {"json": _SCHEMA}}}]},
            "messages": self.history,
        }

    def send(self, request: dict[str, Any]) -> object:
        response = self.sdk.converse(**request)
        self.history.append(response["output"]["message"])
        self.calls = [block["toolUse"] for block in self.history[-1]["content"] if "toolUse" in block]
        self.cached = response["usage"].get("cacheReadInputTokens")
        return response

    def answer_calls(self, output: str = _RESULT) -> None:
        results = [{"toolUseId": call["toolUseId"], "content": [{"text": output}]} for call in self.calls]
        self.history.append({"role": "user", "content": [{"toolResult": result} for result in results]})

    def say(self, text: str) -> None:
        self.history.append({"role": "user", "content": [{"text": text}]})


CHATS: dict[Provider, type[Chat]] = {
    "anthropic": AnthropicChat,
    "openai-chat": OpenAIChat,
    "openai-responses": ResponsesChat,
    "gemini": GeminiChat,
    "bedrock": BedrockChat,
}
