"""A provider's request as prepare reads it, and the copy that it gives back."""

from collections.abc import Callable, Mapping, MutableSequence
from dataclasses import dataclass, field
from typing import Any

from kernelframe._editing import put
from kernelframe._errors import MessagesError
from kernelframe._frame import Frame
from kernelframe._holding import CLEAR_AT
from kernelframe._legend import add_legend
from kernelframe._marking import add_markers
from kernelframe._shapes import fields_of
from kernelframe._target import HISTORY_KEYS, Provider, Target
from kernelframe._usage import Usage, read_usage

CLEAR_AT_BETA = "mid-conversation-system-clear-at-2026-08-21"


@dataclass(frozen=True, slots=True)
class Turn:
    request: dict[str, Any] = field(repr=False)
    """The keyword arguments to send. Do not store its messages: they have cache markers, and any transient frame."""
    frame: Frame
    stale: bool
    """The frame had no safe place, and the request goes without it, as allow_stale permits."""
    _observe: Callable[[Usage], None] = field(repr=False, compare=False)

    def observe(self, usage: object) -> None:
        """Takes the response's usage, to notice a provider that drops messages, or a cache that is never hit."""
        if usage is not None:  # some servers send none
            self._observe(read_usage(usage))


def read_request(
    request: Mapping[str, Any], provider: Provider, *, allow_system: bool, allow_stale: bool
) -> tuple[Target, MutableSequence[Any]]:
    """Who the request is for, and its own list of messages."""
    if not isinstance(request, Mapping):
        raise MessagesError(f"request must be a dict of keyword arguments, not {type(request).__qualname__}")
    body = {**request, **fields_of(request.get("extra_body"))}
    target = Target(
        provider,
        str(body.get("model") or body.get("modelId") or ""),
        allow_system,
        allow_stale,
        reasoning_context=fields_of(body.get("reasoning")).get("context"),
        may_truncate=body.get("truncation") == "auto",
        keeps_history=bool(body.get("previous_response_id") or body.get("conversation")),
    )
    key = HISTORY_KEYS[provider]
    history = request.get(key)
    if isinstance(history, str) and key != "messages":  # it stands for one user message, with no history to add to
        history = [history if provider == "gemini" else {"role": "user", "content": history}]
    if not isinstance(history, MutableSequence):
        raise MessagesError(f"for {provider}, request[{key!r}] must be a list, not {type(history).__qualname__}")
    return target, history


def new_turn(
    request: Mapping[str, Any],
    history: MutableSequence[Any],
    target: Target,
    frame: Frame,
    legend: str,
    observe: Callable[[Usage], None],
) -> Turn:
    """history has the frame already, if it is one to store."""
    assert target.provider is not None
    messages = list(history)
    outgoing = {**request, HISTORY_KEYS[target.provider]: messages}
    add_legend(outgoing, target, legend)
    place = frame._place
    is_lent = place is not None and frame.transient and place.form != "clear_at"
    add_markers(outgoing, target, place if frame.transient else None)
    if place is not None and is_lent:
        put(frame.text, messages, place)
    if target.provider == "anthropic" and any(fields_of(message).get("clear_at") == CLEAR_AT for message in messages):
        _add_beta(outgoing, CLEAR_AT_BETA)
    return Turn(outgoing, frame, frame._is_stale, observe)


def _add_beta(request: dict[str, Any], beta: str) -> None:
    """Only the SDK's beta methods take betas, and a header in extra_headers would replace them."""
    headers = dict(request.get("extra_headers") or {})
    name = next((name for name in headers if name.lower() == "anthropic-beta"), None)
    if name is None and request.get("betas"):
        request["betas"] = list(dict.fromkeys([*request["betas"], beta]))
    elif name is None or beta not in str(headers[name]):
        others = name and headers[name]
        request["extra_headers"] = headers | {name or "anthropic-beta": f"{others},{beta}" if others else beta}
