"""What the framework adapters share."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from kernelframe._client import BaseClient
from kernelframe._conversation import HISTORY_KEYS, BaseConversation, PrepareArguments, Provider
from kernelframe._edits import edited, with_betas, without
from kernelframe._kept import LOST, Kept, Read, Row, Transcript, Wire, parts_of
from kernelframe._memo import Memo
from kernelframe._request import Options, Pane, snapshot
from kernelframe._sealing import Sealer
from kernelframe._steps import Steps
from kernelframe.gen import frame_service_pb2 as pb

Context = TypeVar("Context")
Moment = tuple[object, Sequence[Pane]]
"""The state and the panes, as they were read for one model call."""


class Step(NamedTuple):
    """One model call, with the server's edits made."""

    transcript: Transcript
    settings: dict[str, Any]
    """Those that the server changed. One that it took out is None."""
    markers: list[tuple[int, pb.Edit]]
    """The edits that set a cache marker, each with its message's index, or -1 in the system prompt."""
    kept: Kept
    is_transient: bool
    observe: Callable[[object], None]
    written: Memo

    def messages(self, write: Callable[[Row], Any]) -> list[Any]:
        """The framework's messages, one for each row. write makes those that are new or were edited."""
        return self.written.converted(
            self.transcript.rows, lambda run: [write(run[0]) if run[0].is_edited else run[0].own], is_mutable=False
        )

    def is_hourly(self) -> bool:
        return any('"1h"' in edit.value_json for _, edit in self.markers)

    def observe_counts(self, prompt: int, read: int | None, written: int | None, **response: object) -> None:
        """Gives a response of any provider the shape of Chat Completions."""
        details = {"cached_tokens": read or 0, "cache_write_tokens": written or 0}
        self.observe({**response, "usage": {"prompt_tokens": prompt, "prompt_tokens_details": details}})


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

    def _moment(self, state: object, context: Context) -> Moment:
        return snapshot(state, self._options), self._panes(context)

    def _with_legend(self, prompt: Any) -> Steps[Any]:
        """prompt is nothing, text, or a list of text blocks. Stored thinking is bound to where this puts the legend."""
        if not self._adds_legend:
            return prompt
        legend = yield from self._client._legend()
        blocks = parts_of({"content": prompt})
        if any(legend.rstrip() in (each if isinstance(each, str) else each.get("text") or "") for each in blocks):
            return prompt
        if isinstance(prompt, list) and prompt:
            return [*prompt, {"type": "text", "text": legend}]
        return f"{prompt}\n\n{legend}" if prompt else legend

    def _take_step(
        self,
        id: Hashable,
        moment: Moment,
        provider: Provider,
        settings: dict[str, Any],
        history: tuple[Sequence[Any], Callable[[Any], Read], Callable[[Any], bool]],
        *,
        lineage: str = "",
        **placing: Any,
    ) -> Steps[Step]:
        """history is as Transcript takes it. placing has what the framework cannot do."""
        client, scoped, (state, panes) = self._client, (self._scope, id), moment
        conversation = client._pool.get(scoped, None, lambda _: BaseConversation(client, scoped, self._options))
        given = self._given | {"panes": panes}
        request = conversation._request(pb.ACTION_PREPARE, state, provider, given, PrepareArguments)
        for name, value in {"no_legend": True, "no_clear_at": True, **placing}.items():
            setattr(request.placing, name, value)
        transcript = Transcript(conversation._link.memos["read", provider], *history)
        request.placing.unbound.extend(transcript.unbound())
        response = yield from conversation._ask(request, transcript.texts(), None, settings)

        kept = transcript.keep(response.keep, lineage)
        transcript.rows = without(transcript.rows, response.leave_out)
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
        observe, written = conversation._observer(response), conversation._link.memos["written", provider]
        return Step(transcript, changes, markers, kept, is_transient, observe, written)


def lineage_in(newest_first: Iterable[Kept | None]) -> str:
    return next((kept["conversation"] for kept in newest_first if kept and kept is not LOST), "")


def mark_chat_message(messages: list[Wire], index: int, edit: pb.Edit) -> None:
    """Sets a marker on the messages that a framework has made for Chat Completions, since it dropped it on the way."""
    message, path = messages[index], edit.path[2:]
    if len(path) > 1:
        message = message | {"content": (parts := parts_of(message))}
        path = ["content", str(min(int(path[1]), len(parts) - 1)), path[2]]
    messages[index] = edited(message, edit, path)
