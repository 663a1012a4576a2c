"""All that the blocking and the asyncio clients share, which is everything but waiting."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, MutableSequence, Reversible, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from kernelframe._advice import MISSES_BEFORE_WARNING, Advice, Cause
from kernelframe._claim import Claim, Record
from kernelframe._connection import TLS, Connection
from kernelframe._editing import (
    Spent,
    Staying,
    is_empty_delta,
    is_repeat,
    put,
    removable_frames,
    take_out,
    unsent_clear_at_frames,
)
from kernelframe._errors import ClosedError, MessagesError, NoSafePlaceError, NotHeldError
from kernelframe._frame import Frame, new_frame
from kernelframe._placing import Place, find_place, must_alternate
from kernelframe._pool import Pool
from kernelframe._request import Clock, Options, Pane, new_request, wire_options, with_options
from kernelframe._retry import Attempts
from kernelframe._shapes import fields_of
from kernelframe._target import Target
from kernelframe._tools import has_signed_thinking
from kernelframe._usage import Usage
from kernelframe.gen import frame_service_pb2 as pb

Placer = Literal["caller", "adapter", "append", "prepare"]
"""Who adds the frame to the messages. A caller adds every frame; the others leave out a repeat."""


class Call(NamedTuple):
    request: pb.FrameStreamRequest
    messages: Any
    placer: Placer
    target: Target | None
    """None if the caller, or an adapter, answers for the frame's place."""
    ticket: object


class Plan(NamedTuple):
    """What a call will do to the messages. The list itself changes only once there is a frame."""

    place: Place | None
    spent: Mapping[int, Spent]
    staying: Reversible[object]


class BaseConversation(ABC):
    def __init__(self, client: "BaseClient[Any]", id: Hashable | None, options: Options | None) -> None:
        self._client = client
        self._id = id
        self._options = wire_options(options)
        self._is_stateless = self._options.policy == pb.CACHE_POLICY_STATELESS_REDRAW
        self._resumes = self._options.resume and not self._is_stateless
        self._idle_time = math.inf if id is None else client._pool_idle
        self._record = Record()
        self._last: Frame | None = None
        self._removable: set[str] = set()  # the texts of transient frames that append has put in a list
        self._asked = self._answered = object()  # the same ticket while the latest call has its frame
        self._misses_in_a_row = 0
        self._found_before = 0  # the hash of the transcript at the latest miss
        self._was_evicted = False
        self._keeps_every_frame = False
        self._is_truncated = False  # the provider was seen to drop messages
        self._frame_tokens = 0  # in the record's blocks

    def check(self, messages: Reversible[object]) -> None:
        """Raises NotHeldError unless messages hold the current kernel. Call it on the final request."""
        if self._last is None or self._answered is not self._asked:
            raise NotHeldError("the messages do not hold the current kernel: the latest call gave no frame")
        self._last.check(messages)

    @abstractmethod
    def _evict(self) -> bool: ...

    @cached_property
    def _options_that_keep(self) -> pb.Options:
        return with_options(self._options, policy=pb.CACHE_POLICY_CONVERSATION_CACHED)

    @cached_property
    def _options_that_compare(self) -> pb.Options:
        """With these, a stream answers with an empty delta if the transcript is the state already."""
        return with_options(self._options_that_keep, resume=True, refresh_after=0)

    def _call(
        self,
        state: object,
        messages: object,
        panes: Sequence[Pane],
        clock: Clock | None,
        placer: Placer,
        target: Target | None = None,
    ) -> Call:
        """Takes a new ticket, so that check fails until this call has its frame."""
        self._asked = ticket = object()
        return Call(new_request(state, panes, clock), messages, placer, target, ticket)

    def _plan(self, call: Call) -> Plan:
        messages, target = call.messages, call.target
        if target is None:
            return Plan(None, {}, messages)
        if call.placer != "adapter" and not isinstance(messages, MutableSequence):
            raise MessagesError(f"{call.placer} needs a list that it can add to, not {type(messages).__qualname__}")
        place = find_place(messages, target)
        if call.placer == "adapter" or place.form == "none":
            return Plan(place, {}, messages)
        spent = unsent_clear_at_frames(messages, place) if place.before else {}
        if not target.has("binds"):
            spent |= self._spent_frames(messages, alternates=must_alternate(place.provider, target))
        if not spent:
            return Plan(place, spent, messages)
        staying = Staying(messages, spent)
        return Plan(find_place(staying, replace(target, provider=place.provider)), spent, staying)

    def _spent_frames(self, messages: Sequence[object], *, alternates: bool) -> dict[int, Spent]:
        """The transient frames that are to be taken out, by index."""
        if not self._is_stateless and not self._removable:
            return {}
        frames = removable_frames(messages, alternates=alternates)
        if self._is_stateless:
            return dict(frames)
        # Only the newest frame can go: another process may have built a later one on it.
        newest = next(frames, None)
        if newest is None and any(map(has_signed_thinking, map(fields_of, messages))):
            self._keeps_every_frame = True  # this one has to stay, and so would the next
        return dict([newest]) if newest and newest[1].text in self._removable else {}

    def _options_for(self, plan: Plan) -> pb.Options:
        """Once a frame may not vanish, checkpointed runs as the default policy for good: a change costs a keyframe."""
        if self._options.policy != pb.CACHE_POLICY_CHECKPOINTED:
            return self._options
        self._keeps_every_frame |= plan.place is not None and not plan.place.may_vanish
        return self._options_that_keep if self._keeps_every_frame else self._options

    def _sees_all(self, call: Call) -> bool:
        """Whether the model reads the very messages that the call was given."""
        target = call.target
        return not self._is_truncated and not (target and (target.may_truncate or target.keeps_history))

    def _claim(self, call: Call, plan: Plan) -> Claim:
        if not self._sees_all(call):
            return Claim(call.request, Record(), plan.staying, resumes=False)
        return Claim(call.request, self._record, plan.staying, resumes=self._resumes)

    def _comparison(self, call: Call) -> Claim:
        """Asks whether the messages hold the state. It takes a stream of its own, so that nothing is recorded."""
        return Claim(deepcopy(call.request), Record(), call.messages, resumes=self._sees_all(call), is_final=True)

    def _go_without(self, call: Call, place: Place, claim: Claim, response: pb.FrameStreamResponse) -> Frame | None:
        """Ends a call for which user text has no safe place, unless a system message will do."""
        self._client._legend = response.legend
        is_held = is_empty_delta(response.text) and not call.request.panes
        if not is_held and place.form != "none":
            return None
        if not is_held and not (call.target and call.target.allow_stale):
            raise NoSafePlaceError(
                f"there is no safe place for a frame: {place.why}. Pass the state that the messages already hold, and "
                "no panes, until the model has answered; or allow_system=True, if the state is trusted and the model "
                "takes a system message here; or allow_stale=True, to go on with no frame"
            )
        if not is_held:
            self._client._advice.say_once(f"a request goes with stale state, as allow_stale permits: {place.why}")
        self._last = new_frame(response, claim.miss, claim.base, is_repeat=is_held, is_stale=not is_held)
        self._answered = call.ticket
        return self._last

    def _finish(self, call: Call, claim: Claim, plan: Plan, response: pb.FrameStreamResponse) -> Frame:
        place = plan.place
        self._client._legend = response.legend or self._client._legend
        if self._is_stateless and place is not None and not place.may_vanish:
            response.transient = False
        repeats = call.placer != "caller" and is_repeat(response.text, plan.staying, place.before if place else 0)
        frame = new_frame(response, claim.miss, claim.base, is_repeat=repeats, place=place)
        if self._sees_all(call):
            self._advise(claim, frame)
        if call.placer in ("append", "prepare"):
            self._edit(call, plan, frame)
        if not frame.transient:
            # The size of frames that another process wrote is not known, but they say at least the whole kernel.
            builds_on_own = frame.is_delta and claim.base == self._record.blocks
            tokens = frame.tokens
            self._frame_tokens = self._frame_tokens + tokens.kernel_sent if builds_on_own else tokens.kernel_full
            self._record = Record(frame._issued, frame.digest)
        elif call.request.HasField("transcript"):
            self._record = Record(claim.base)  # a transient frame's digest is not that of the frames under it
        self._last, self._answered = frame, call.ticket
        return frame

    def _edit(self, call: Call, plan: Plan, frame: Frame) -> None:
        take_out(plan.spent, call.messages)
        place = frame._place
        is_lent = place is not None and frame.transient and place.form != "clear_at"
        if place is not None and not (is_lent and call.placer == "prepare"):
            put(frame.text, call.messages, place, transient=frame.transient)
        if is_lent or self._removable:
            # A retry may start again from a copy of the list that still has the frame just removed.
            text = frame.text.removesuffix("\n")
            self._removable = {spent.text for spent in plan.spent.values()} - {text}
            if is_lent and call.placer == "append":
                self._removable.add(text)

    def _observer(self, frame: Frame) -> Callable[[Usage], None]:
        """What takes the usage of the request that has this frame."""
        tokens = frame.tokens
        sent = max(tokens.kernel_full, self._frame_tokens) if frame.is_delta else tokens.kernel_full

        def observe(usage: Usage) -> None:
            advice = self._client._advice
            if 0 < usage.prompt < sent / 2 and not frame._is_stale:  # tokenizers differ, but by far less
                self._is_truncated = True
                advice.say_once(
                    "the provider read a far shorter prompt than was sent, so it drops messages unseen. Every frame "
                    "of that conversation is now a keyframe. Raise the model's context size, such as Ollama's num_ctx"
                )
            elif frame.is_delta or frame.seq > 1:
                advice.count_cache_read(usage)

        return observe

    def _touch(self) -> None:
        if self._id is not None:
            self._client._pool.touch(self._id, self)

    def _advise(self, claim: Claim, frame: Frame) -> None:
        was_evicted, self._was_evicted = self._was_evicted, False
        advice = self._client._advice
        if self._is_stateless or not frame.miss:
            self._misses_in_a_row = 0
            if was_evicted and frame.reason == "open" and not self._resumes:
                advice.count(Cause.FULL_POOL)
        elif cause := self._cause_across_conversations(claim):
            advice.count(cause)
        elif self._record.blocks and not (self._resumes and claim.found.blocks):
            # A summary or a failed call is a miss too, so only a run of them is a fault.
            self._misses_in_a_row += 1
            if self._misses_in_a_row == MISSES_BEFORE_WARNING:
                is_misplaced = claim.found.miss == "foreign_frame"
                advice.count(Cause.UNKNOWN_SHAPE if is_misplaced else Cause.NOT_KEPT, MISSES_BEFORE_WARNING)

    def _cause_across_conversations(self, claim: Claim) -> Cause | None:
        """A cause that need not strike one conversation twice running."""
        blocks, miss = claim.found
        found_before, self._found_before = self._found_before, hash(blocks)
        if self._last is None and miss == "foreign_frame":
            return Cause.UNKNOWN_SHAPE
        if self._resumes or not blocks or blocks[-1] in self._record.blocks:
            return None
        if self._last is None:
            is_forgotten = self._id is not None and self._client._pool.has_overflowed
            return Cause.FULL_POOL if is_forgotten else Cause.OTHER_PROCESS
        if blocks[-1] == self._last._issued[-1]:
            return Cause.TRANSIENT_STORED
        # The same old frames at every miss mean that nobody's new ones are kept.
        return None if self._found_before == found_before else Cause.OTHER_PROCESS


C = TypeVar("C", bound=BaseConversation)


class BaseClient(ABC, Generic[C]):
    def __init__(
        self,
        addr: str,
        *,
        tls: TLS | None = None,
        token: str | None = None,
        plaintext_token: bool = False,
        timeout: float = 10.0,
        pool_size: int = 256,
        pool_idle: float = 600.0,
    ) -> None:
        """addr is host:port, several of those with commas between, or a gRPC target. Times are in seconds.

        Nothing connects until the first call.
        """
        self._timeout = _positive("timeout", timeout)
        self._pool_idle = _positive("pool_idle", pool_idle)
        self._pool: Pool[C] = Pool(int(_positive("pool_size", pool_size)))
        self._advice = Advice()
        self._legend = ""
        self._connection = Connection(addr, tls, token, plaintext_token)
        self._prepare(self._connection)

    def conversation(self, id: Hashable | None = None, *, options: Options | None = None) -> C:
        """A new conversation or, given an id, the pool's. Options that differ from that one's start it afresh."""
        self._need_own_process()
        if id is None:
            return self._start(None, options)
        wanted = options and wire_options(options)
        return self._pool.get(id, lambda: self._start(id, options), lambda kept: not options or kept._options == wanted)

    @abstractmethod
    def _prepare(self, connection: Connection) -> None: ...

    @abstractmethod
    def _start(self, id: Hashable | None, options: Options | None) -> C: ...

    def _attempts(self, timeout: float | None) -> Attempts:
        self._need_own_process()
        return Attempts(self._connection.addr, self._timeout if timeout is None else _positive("timeout", timeout))

    def _need_own_process(self) -> None:
        if self._connection.is_inherited():
            raise ClosedError(
                "this client was used before a fork, which gRPC does not survive: close it before the fork and make "
                "a new one in the child, or start the child with multiprocessing's spawn method"
            )

    def _keyframe(self, response: pb.FrameStreamResponse) -> Frame:
        self._legend = response.legend
        return new_frame(response)


def _positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive, finite number")
    return value
