"""What the framework adapters share."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from kernelframe import _fork
from kernelframe._client import BaseClient
from kernelframe._conversation import HISTORY_KEYS, BaseConversation, PrepareArguments, Provider
from kernelframe._edits import edited, with_betas, without
from kernelframe._kept import Kept, Transcript, Wire, parts_of
from kernelframe._request import Options, Pane
from kernelframe._sealing import Sealer
from kernelframe._steps import Steps
from kernelframe.gen import frame_service_pb2 as pb

Context = TypeVar("Context")


class Step(NamedTuple):
    """What is left to do for one model call, once the transcript has been edited."""

    settings: dict[str, Any]
    """Those that the server changed. One that it took out is None."""
    markers: list[tuple[int, pb.Edit]]
    """The edits that set a cache marker, each with its message's index, or -1 in the system prompt."""
    kept: Kept
    is_transient: bool
    observe: Callable[[object], None]


class Adapter(Generic[Context]):
    def __init__(
        self,
        client: BaseClient[Any],
        state: Callable[[Context], object],
        *,
        panes: Callable[[Context], Sequence[Pane]] = lambda _: (),
        options: Options | None = None,
        model: str = "",
        legend: bool = True,
        markers: bool = True,
        allow_system: bool = False,
        allow_stale: bool = False,
        secret: str | None = None,
    ) -> None:
        """state and panes are called before each model call. In an async run state may be a coroutine function."""
        self._client, self._state, self._panes, self._options = client, state, panes, options
        self._given = PrepareArguments(model=model, markers=markers, allow_system=allow_system, allow_stale=allow_stale)
        self._adds_legend = legend
        self._sealer = Sealer(secret, client._ledger.warn)
        self._scope = object()  # agents that share a client and an id still get a conversation each

    async def _read_state(self, context: Context) -> object:
        return await state if inspect.isawaitable(state := self._state(context)) else state

    def _with_legend(self, prompt: Any) -> Steps[Any]:
        """prompt is nothing, text, or a list of text blocks. Stored thinking is bound to where this puts the legend."""
        if not self._adds_legend:
            return prompt
        legend = yield from self._client._legend()
        texts = (
            [prompt]
            if isinstance(prompt, str)
            else [each if isinstance(each, str) else each.get("text") or "" for each in prompt or ()]
        )
        if any(legend.rstrip() in text for text in texts):
            return prompt
        if isinstance(prompt, list) and prompt:
            return [*prompt, {"type": "text", "text": legend}]
        return f"{prompt}\n\n{legend}" if prompt else legend

    def _take_step(
        self,
        id: Hashable,
        state: object,
        panes: Sequence[Pane],
        provider: Provider,
        settings: dict[str, Any],
        transcript: Transcript[Any],
        *,
        lineage: str = "",
        **placing: Any,
    ) -> Steps[Step]:
        """Edits the transcript into what is to be sent. placing has what the framework cannot do."""
        client, scoped = self._client, (self._scope, id)
        _fork.notice()
        conversation = client._pool.get(scoped, lambda: BaseConversation(client, scoped, self._options), lambda _: True)
        request = conversation._request(
            pb.ACTION_PREPARE, state, provider, self._given | {"panes": panes}, PrepareArguments
        )
        for name, value in {"no_legend": True, "no_clear_at": True, **placing}.items():
            setattr(request.placing, name, value)
        request.placing.unbound.extend(transcript.unbound)
        response = yield from conversation._ask(request, tuple(transcript.wires), None, settings)

        kept = transcript.keep(response.keep, lineage)
        transcript.wires = without(transcript.wires, response.leave_out)
        transcript.sources = without(transcript.sources, response.leave_out)
        sent, markers, is_transient = settings, [], False
        for edit in response.send:
            if is_message := edit.path[0] == HISTORY_KEYS.get(provider, "messages"):
                transcript.edit(edit, edit.path[1:])
                is_transient = edit.purpose == pb.PURPOSE_FRAME and response.frame.transient
            else:
                sent = edited(sent, edit, edit.path)
            sets = edit.purpose == pb.PURPOSE_MARKER and edit.operation in (pb.OPERATION_SET, pb.OPERATION_INSERT)
            if sets and (is_message or edit.path[0] == "system"):
                markers.append((int(edit.path[1]) if is_message else -1, edit))
        sent = with_betas(sent, response.betas)
        changes = {name: sent.get(name) for name in (*settings, *sent) if sent.get(name) is not settings.get(name)}
        return Step(changes, markers, kept, is_transient, conversation._observer(response))


def usage_of(prompt: int, read: int | None, written: int | None, **response: object) -> dict[str, object]:
    """A response of any provider, in the shape of Chat Completions."""
    details = {"cached_tokens": read or 0, "cache_write_tokens": written or 0}
    return {**response, "usage": {"prompt_tokens": prompt, "prompt_tokens_details": details}}


def mark_chat_message(messages: list[Wire], index: int, edit: pb.Edit) -> None:
    """Sets a marker on the messages that a framework has made for Chat Completions, since it dropped it on the way."""
    message, path = messages[index], edit.path[2:]
    if len(path) > 1:
        message = message | {"content": (parts := parts_of(message))}
        path = ["content", str(min(int(path[1]), len(parts) - 1)), path[2]]
    messages[index] = edited(message, edit, path)
