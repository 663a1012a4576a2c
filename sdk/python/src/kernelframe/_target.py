"""Who is to read the messages, and what the caller allows."""

from dataclasses import dataclass
from typing import Literal

from kernelframe._models import traits_of

Provider = Literal["anthropic", "openai-chat", "openai-responses", "gemini", "bedrock"]
HISTORY_KEYS: dict[Provider, str] = {
    "anthropic": "messages",
    "openai-chat": "messages",
    "openai-responses": "input",
    "gemini": "contents",
    "bedrock": "messages",
}


@dataclass(frozen=True, slots=True)
class Target:
    provider: Provider | None = None
    """None if it is to be told from the messages."""
    model: str = ""
    allow_system: bool = False
    allow_stale: bool = False
    prefill: bool = False
    """The last message, if it is the assistant's, is the start of its answer."""
    drops_reasoning: bool | None = None
    """Whether a user message erases the reasoning before it. None if the model's name is to tell."""
    may_truncate: bool = False
    """The provider may drop messages and leave no marker."""
    keeps_history: bool = False
    """The provider holds earlier messages that the request does not show."""

    def __post_init__(self) -> None:
        if self.provider is not None and self.provider not in HISTORY_KEYS:
            raise ValueError(f"provider must be one of {', '.join(HISTORY_KEYS)}, not {self.provider!r}")

    @property
    def refuses_unbound_thinking(self) -> bool:
        """OpenAI's models that bind only drop such reasoning."""
        return self.has("binds") and self.provider != "openai-responses"

    def has(self, trait: str) -> bool:
        return trait in traits_of(self.provider or "openai-chat", self.model)
