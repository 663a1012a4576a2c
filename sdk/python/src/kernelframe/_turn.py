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
from kernelframe._placing import has_prefill
from kernelframe._shapes import field_of_each, fields_of
from kernelframe._target import HISTORY_KEYS, Target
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


def read_request(request: Mapping[str, Any], given: Target) -> tuple[Target, MutableSequence[Any]]:
    """What the request adds to the target that the caller gave, and its own list of messages."""
    if not isinstance(request, Mapping):
        raise MessagesError(f"request must be a dict of keyword arguments, not {type(request).__qualname__}")
    if given.provider is None:
        raise ValueError(f"provider must be one of {', '.join(HISTORY_KEYS)}")
    key = HISTORY_KEYS[given.provider]
    history = request.get(key)
    if not isinstance(history, MutableSequence):
        raise MessagesError(
            f"for {given.provider}, request[{key!r}] must be a list that frames can be added to, "
            f"not {type(history).__qualname__}"
        )
    return target_of(request, given), history


def target_of(request: Mapping[str, Any], given: Target) -> Target:
    """What a request's settings add to a target."""
    body = {**request, **fields_of(request.get("extra_body"))}
    drops_reasoning = {"current_turn": True, "all_turns": False}.get(
        fields_of(body.get("reasoning")).get("context", "")
    )
    for settings in map(fields_of, (body.get("chat_template_kwargs"), body.get("thinking"))):
        if settings.get("preserve_thinking") is True or settings.get("clear_thinking") is False:
            drops_reasoning = False
    return Target(
        given.provider,
        given.model or str(body.get("model") or body.get("modelId") or ""),
        given.allow_system,
        given.allow_stale,
        prefill=given.prefill or bool(body.get("continue_final_message")),
        drops_reasoning=drops_reasoning,
        may_truncate=body.get("truncation") == "auto",
        keeps_history=bool(body.get("previous_response_id") or body.get("conversation")),
    )


def copy_request(
    request: Mapping[str, Any],
    history: MutableSequence[Any],
    target: Target,
    frame: Frame,
    legend: str,
    *,
    may_be_transient: bool,
) -> dict[str, Any]:
    """The request to send. history has the frame already, if it is one to store."""
    assert target.provider is not None
    messages = list(history)
    outgoing = {**request, HISTORY_KEYS[target.provider]: messages}
    add_legend(outgoing, target, legend)
    place = frame._place
    kept = len(messages) - (place.before if place else has_prefill(messages, target))
    add_markers(outgoing, target, kept, transient=bool(place) and frame.transient, may_be_transient=may_be_transient)
    if place and frame.transient and place.form != "clear_at":
        put(frame.text, messages, place)
    if target.provider == "anthropic" and CLEAR_AT in field_of_each(messages, "clear_at"):
        _add_beta(outgoing, CLEAR_AT_BETA)
    return outgoing


def _add_beta(request: dict[str, Any], beta: str) -> None:
    """Only the SDK's beta methods take betas, and a header in extra_headers would replace them."""
    headers = dict(request.get("extra_headers") or {})
    name = next((name for name in headers if name.lower() == "anthropic-beta"), None)
    if name is None and request.get("betas"):
        request["betas"] = list(dict.fromkeys([*request["betas"], beta]))
    elif name is None or beta not in str(headers[name]):
        others = name and headers[name]
        request["extra_headers"] = headers | {name or "anthropic-beta": f"{others},{beta}" if others else beta}
