"""A conversation's calls: each serialises the messages, asks the server, and makes its edits."""

import math
import threading
from collections.abc import Callable, Hashable, Mapping, MutableSequence, Reversible, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, get_args

from kernelframe import _edits, _fork
from kernelframe._errors import MessagesError, NoSafePlaceError, NotHeldError
from kernelframe._frame import Frame, Turn, name_of, new_frame
from kernelframe._langchain_messages import is_langchains
from kernelframe._ledger import usage_json
from kernelframe._link import Link
from kernelframe._messages import Texts, text_of
from kernelframe._request import Clock, Options, Pane, new_turn, wire_options
from kernelframe._steps import Steps
from kernelframe._transport import TRANSPORT
from kernelframe.gen import frame_service_pb2 as pb

if TYPE_CHECKING:
    from kernelframe._client import BaseClient

Provider = Literal["anthropic", "openai-chat", "openai-responses", "gemini", "bedrock"]
HISTORY_KEYS = {"openai-responses": "input", "gemini": "contents"}
"""Where a request has its list, if not in messages."""
_NOT_HELD = "the messages do not hold the current kernel"


class FrameArguments(TypedDict, total=False):
    panes: Sequence[Pane]
    clock: Clock | None
    timeout: float | None


class AppendArguments(FrameArguments, total=False):
    model: str
    """The model, where the request has no name for it or only an alias."""
    prefill: bool
    """The last assistant message is for the model to continue."""
    allow_system: bool
    """A frame may be a system message where a user message would do harm."""
    allow_stale: bool
    """Go on with no frame where there is no safe place for one."""


class PrepareArguments(AppendArguments, total=False):
    markers: bool
    """False sets no cache markers."""


class BaseConversation:
    def __init__(self, client: "BaseClient[Any]", id: Hashable | None, options: Options | None) -> None:
        self._client, self._id, self._options = client, id, options or Options()
        self._memory, self._response = b"", ""
        self._latest: object = None  # the call in flight, or the digest of the frame that it gave
        self._start()
        _fork.watch(self)

    def _start(self) -> None:
        idle_time = math.inf if self._id is None else self._client._pool_idle
        self._link = Link(self._client._connection, wire_options(self._options), idle_time)
        self._lock = threading.Lock()

    def _after_fork(self) -> None:
        _fork.leave_alone(self._link)
        self._start()

    def _evict(self) -> bool:
        """Closes the stream. Reports False, and does nothing, while a call is in flight."""
        if self._link.lock.locked():
            return False
        TRANSPORT.run(self._link.close())
        return True

    def _close(self) -> Steps[None]:
        """Ends the stream, once any call in flight is over. A later call opens another."""
        yield TRANSPORT.run(self._link.close())

    def _frame(self, state: object, messages: Reversible[object], **given: Unpack[FrameArguments]) -> Steps[Frame]:
        """The frame for state, to go last in messages, the list about to be sent. Store it unless it is transient."""
        request = self._request(pb.ACTION_FRAME, state, None, given, FrameArguments)
        return new_frame((yield from self._ask(request, messages, given.get("timeout"))), self._check_digest)

    def _append(
        self,
        state: object,
        messages: MutableSequence[Any],
        *,
        provider: Provider | None = None,
        **given: Unpack[AppendArguments],
    ) -> Steps[Frame]:
        """Adds the frame to messages, and takes the last transient one out. After an error they are unchanged."""
        request = self._request(pb.ACTION_APPEND, state, provider, given, AppendArguments)
        if not isinstance(messages, MutableSequence):
            raise MessagesError(f"append needs a list that it can add to, not {type(messages).__qualname__}")
        if messages and is_langchains(messages[-1]) and not request.placing.model:
            names = (getattr(each, "response_metadata", {}).get("model_name") for each in reversed(messages))
            request.placing.model = next(filter(None, names), "")
        return new_frame((yield from self._ask(request, messages, given.get("timeout"))), self._check_digest)

    def _prepare(
        self, state: object, request: Mapping[str, Any], *, provider: Provider, **given: Unpack[PrepareArguments]
    ) -> Steps[Turn]:
        """Copies request, the provider SDK's keyword arguments, and adds the legend, the frame and cache markers.

        A kept frame is also added to request's own list of messages. Nothing else of request changes.
        """
        call = self._request(pb.ACTION_PREPARE, state, provider, given, PrepareArguments)
        if not isinstance(request, Mapping):
            raise MessagesError(f"request must be a dict of keyword arguments, not {type(request).__qualname__}")
        if not isinstance(messages := request.get(key := HISTORY_KEYS.get(provider, "messages")), MutableSequence):
            raise MessagesError(
                f"for {provider}, request[{key!r}] must be a list that frames can be added to, "
                f"not {type(messages).__qualname__}"
            )
        settings = {name: value for name, value in request.items() if name != key}
        response = yield from self._ask(call, messages, given.get("timeout"), settings)
        sent = _edits.outgoing(request, key, messages, response)
        return Turn(sent, new_frame(response, self._check_digest), response.stale, self._observer(response))

    def _check(self, messages: Reversible[object]) -> Steps[None]:
        """Raises NotHeldError unless messages hold the current kernel. Call it on the final request."""
        if not isinstance(self._latest, str):
            raise NotHeldError(f"{_NOT_HELD}: the latest call gave no frame")
        yield from self._check_digest(self._latest, messages)

    def _check_digest(self, digest: str, messages: Reversible[object]) -> Steps[None]:
        response = yield from self._ask(pb.PromptStreamRequest(action=pb.ACTION_CHECK, digest=digest), messages, None)
        if response.miss:
            raise NotHeldError(f"{_NOT_HELD}: {name_of(pb.Miss, response.miss, 'MISS_')}")

    def _request(
        self, action: "pb.Action.ValueType", state: object, provider: str | None, given: Any, known: Any
    ) -> pb.PromptStreamRequest:
        self._latest = None
        if unknown := given.keys() - known.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        if provider not in get_args(Provider) and (provider is not None or action == pb.ACTION_PREPARE):
            raise ValueError(f"provider must be one of {', '.join(get_args(Provider))}, not {provider!r}")
        placing = pb.Placing(
            **{name: given.get(name) for name in ("model", "prefill", "allow_system", "allow_stale")},
            no_markers=not given.get("markers", True),
            no_resume=self._options.resume is False,
            python_sdk=True,
        )
        request = pb.PromptStreamRequest(action=action, provider=provider or "", placing=placing)
        new_turn(request.turn, state, given.get("panes", ()), given.get("clock"), self._options)
        return request

    def _ask(
        self, request: pb.PromptStreamRequest, messages: Any, timeout: float | None, settings: object = None
    ) -> Steps[pb.PromptStreamResponse]:
        """Makes the edits to keep. If the messages change while it waits, the answer is of no use, so it asks again.

        An adapter gives Texts, which cannot change, and makes the edits itself.
        """
        if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Reversible):
            raise MessagesError(f"messages must be a list, not {type(messages).__qualname__}")
        timeout = self._client._timeout if timeout is None else positive("timeout", timeout)
        ticket, is_turn = object(), request.HasField("turn")
        if is_turn:
            self._latest = ticket
        if settings is not None:
            [request.request_json] = self._link.memos["settings"].converted(
                [settings], lambda _: [text_of(settings, "the request", drops_credentials=True)]
            )
        while True:
            texts = self._texts(messages)
            if is_turn:
                request.memory, request.response_json = self._memory, self._response
            response: pb.PromptStreamResponse = yield TRANSPORT.run(self._exchange(request, texts, timeout))
            if not is_turn:
                return response
            with self._lock:
                if messages is not texts and self._texts(messages) != texts:
                    continue
                if response.HasField("refusal"):
                    reason, message = response.refusal.reason, response.refusal.message
                    raise NoSafePlaceError(reason, message) if reason else MessagesError(message)
                if isinstance(messages, MutableSequence):
                    _edits.keep(messages, response.keep)
            if response.memory:
                self._memory, self._response = response.memory, ""
            if self._latest is ticket and not response.stale:
                self._latest = response.frame.digest
            return response

    def _texts(self, messages: Any) -> Sequence[str]:
        if isinstance(messages, Texts):
            return messages
        memo = self._link.memos["messages"]
        return memo.converted(list(messages), lambda run: [text_of(run[0], f"messages[{len(memo.results)}]")])

    async def _exchange(
        self, request: pb.PromptStreamRequest, texts: Sequence[str], timeout: float
    ) -> pb.PromptStreamResponse:
        try:
            with self._client._ledger.carried_by(request):
                response = await self._link.exchange(request, texts, timeout)
        finally:
            if self._id is not None:
                self._client._pool.touch(self)
        self._client._ledger.take_note(response)
        return response

    def _observer(self, response: pb.PromptStreamResponse) -> Callable[[object], None]:
        memory, is_new = response.memory, True

        def observe(usage: object) -> None:
            nonlocal is_new
            if is_new and (text := usage_json(usage)):
                is_new = False
                self._client._ledger.waiting.append(pb.Observation(memory=memory, response_json=text))
                if self._memory == memory:
                    self._response = text

        return observe


def positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive, finite number")
    return value
