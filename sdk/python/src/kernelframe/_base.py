"""All that the blocking and the asyncio clients share, which is everything but waiting."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, MutableSequence, Reversible, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from kernelframe import _fork
from kernelframe._advice import MISSES_BEFORE_WARNING, Advice, Cause
from kernelframe._child import KEEPER
from kernelframe._claim import Claim, Record
from kernelframe._connection import TLS, Connection
from kernelframe._editing import (
    Spent,
    Staying,
    is_bound,
    is_empty_delta,
    is_repeat,
    open_turn,
    put,
    removable_frames,
    take_out,
    unsent_clear_at_frames,
)
from kernelframe._errors import OBSTACLES, MessagesError, NoSafePlaceError, NotHeldError, Obstacle
from kernelframe._frame import Frame, new_frame
from kernelframe._placing import Place, Places, find_places
from kernelframe._pool import Pool
from kernelframe._request import Clock, Options, Pane, new_request, wire_options, with_options
from kernelframe._retry import Attempts
from kernelframe._stretches import Stretches
from kernelframe._target import Target
from kernelframe._turn import Turn, copy_request
from kernelframe._usage import Usage
from kernelframe._window import Window
from kernelframe.gen import frame_service_pb2 as pb

_TRANSIENT_POLICIES = (pb.CACHE_POLICY_CHECKPOINTED, pb.CACHE_POLICY_STATELESS_REDRAW)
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

    places: Places | None
    spent: Mapping[int, Spent]
    staying: Reversible[object]

    @property
    def obstacle(self) -> Obstacle | None:
        return self.places.kept.obstacle if self.places else None

    @property
    def keeps_all(self) -> bool:
        return self.places is not None and self.places.transient is None


class BaseConversation(ABC):
    def __init__(self, client: "BaseClient[Any]", id: Hashable | None, options: Options | None) -> None:
        self._client = client
        self._id = id
        self._options = wire_options(options)
        self._is_stateless = self._options.policy == pb.CACHE_POLICY_STATELESS_REDRAW
        self._resumes = self._options.resume and not self._is_stateless
        self._idle_time = math.inf if id is None else client._pool_idle
        self._record = Record()
        self._scanned = Stretches()
        self._last: Frame | None = None
        self._removable: set[str] = set()  # the texts of transient frames that append has put in a list
        self._asked = self._answered = object()  # the same ticket while the latest call has its frame
        self._misses_in_a_row = 0
        self._found_before = 0  # the hash of the transcript at the latest miss
        self._was_evicted = False
        self._is_bound = False  # append found signed thinking after a frame that it was to take out
        self._is_truncated = False  # the provider was seen to drop messages
        self._window = Window()
        self._frame_tokens = 0  # in the record's blocks
        _fork.watch(self)

    def check(self, messages: Reversible[object]) -> None:
        """Raises NotHeldError unless messages hold the current kernel. Call it on the final request."""
        if self._last is None or self._answered is not self._asked:
            raise NotHeldError("the messages do not hold the current kernel: the latest call gave no frame")
        self._last.check(messages)

    @abstractmethod
    def _evict(self) -> bool: ...

    @abstractmethod
    def _after_fork(self) -> None: ...

    @cached_property
    def _options_that_keep(self) -> pb.Options:
        return with_options(self._options, policy=pb.CACHE_POLICY_CONVERSATION_CACHED)

    @cached_property
    def _options_that_redraw(self) -> pb.Options:
        return with_options(self._options, policy=pb.CACHE_POLICY_STATELESS_REDRAW)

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
        return Call(new_request(state, panes, clock, self._options), messages, placer, target, ticket)

    def _plan(self, call: Call) -> Plan:
        messages, target = call.messages, call.target
        if target is None:
            return Plan(None, {}, messages)
        if call.placer != "adapter" and not isinstance(messages, MutableSequence):
            raise MessagesError(f"{call.placer} needs a list that it can add to, not {type(messages).__qualname__}")
        spent = unsent_clear_at_frames(messages) if call.placer == "prepare" else {}
        staying = Staying(messages, spent) if spent else messages
        places = find_places(staying, target, may_clear=call.placer != "append")
        if call.placer == "append" and places.transient:
            if places.kept.form != "none" and (spent := self._spent_frames(call, places.kept)):
                staying = Staying(messages, spent)
                places = find_places(staying, replace(target, provider=places.kept.provider))
            if self._is_bound:
                places = Places(places.kept, None)
        return Plan(places, spent, staying)

    def _spent_frames(self, call: Call, place: Place) -> dict[int, Spent]:
        """The transient frames that append is to take out, by index."""
        if self._is_bound or not (self._is_stateless or self._removable):
            return {}
        frames = removable_frames(call.messages, alternates=place.alternates)
        if self._is_stateless:
            spent = dict(frames)
        else:  # only the newest frame can go: another process may have built a later one on it
            spent = {index: frame for index, frame in islice(frames, 1) if frame.text in self._removable}
        self._is_bound = bool(spent) and is_bound(call.messages, min(spent), call.target.model if call.target else "")
        return {} if self._is_bound else spent

    def _options_for(self, call: Call, plan: Plan) -> pb.Options:
        if not self._sees_all(call):
            return self._options_that_redraw
        if plan.keeps_all and self._options.policy == pb.CACHE_POLICY_CHECKPOINTED:
            return self._options_that_keep
        return self._options

    def _sees_all(self, call: Call) -> bool:
        """Whether the model reads the very messages that the call was given."""
        target = call.target
        return not self._is_truncated and not (target and (target.may_truncate or target.keeps_history))

    def _claim(self, call: Call, plan: Plan) -> Claim:
        if not self._sees_all(call) or self._window.needs_keyframe:
            return Claim(call.request, Record(), plan.staying, resumes=False)
        known = None if call.placer == "adapter" else self._scanned  # an adapter's messages are new at each call
        claim = Claim(call.request, self._record, plan.staying, resumes=self._resumes, known=known)
        if not self._is_stateless:
            claim.report_miss()
        return claim

    def _comparison(self, call: Call, plan: Plan) -> Claim:
        """Asks whether the messages hold the state. It takes a stream of its own, so that nothing is recorded."""
        return Claim(deepcopy(call.request), Record(), plan.staying, resumes=self._sees_all(call), as_sent=True)

    def _go_without(self, call: Call, plan: Plan, claim: Claim, response: pb.FrameStreamResponse) -> Frame | None:
        """Ends a call for which user text has no safe place, unless a system message will do."""
        assert plan.places is not None
        assert plan.obstacle is not None
        self._client._take_note(response)
        is_held = is_empty_delta(response.text) and not call.request.panes
        if not is_held and plan.places.kept.form != "none":
            return None
        if not is_held and not (call.target and call.target.allow_stale):
            raise NoSafePlaceError(plan.obstacle, bool(call.target and call.target.model))
        if not is_held:
            why = OBSTACLES[plan.obstacle]
            self._client._advice.say_once(f"a request goes with stale state, as allow_stale permits: {why}")
        if plan.spent:
            take_out(plan.spent, call.messages)
        self._last = new_frame(response, claim.miss, claim.base, is_repeat=is_held, is_stale=not is_held)
        self._answered = call.ticket
        return self._last

    def _finish(self, call: Call, claim: Claim, plan: Plan, response: pb.FrameStreamResponse) -> Frame:
        self._client._take_note(response)
        response.transient &= not plan.keeps_all
        place = plan.places and (plan.places.transient if response.transient else plan.places.kept)
        before = plan.places.kept.before if plan.places else 0
        repeats = call.placer != "caller" and is_repeat(
            response.text, plan.staying, before, transient=response.transient
        )
        frame = new_frame(response, claim.miss, claim.base, is_repeat=repeats, place=place)
        if self._sees_all(call) and not self._window.needs_keyframe:
            self._advise(claim, frame)
        self._window.needs_keyframe &= frame.is_delta
        if call.placer in ("append", "prepare"):
            frame = self._edit(call, plan, frame)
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

    def _edit(self, call: Call, plan: Plan, frame: Frame) -> Frame:
        """Changes the caller's list. prepare leaves a transient frame out of it, unless Anthropic is to clear it."""
        assert plan.places is not None
        assert call.target is not None
        appends = call.placer == "append"
        take_out(plan.spent, call.messages)
        if place := frame._place:
            if (
                frame.transient
                and place.opens_turn
                and (place.alternates if appends else not call.target.keeps_history)
            ):
                place = open_turn(call.messages, plan.places)
                frame = replace(frame, _place=place)
            if appends or not frame.transient or place.form == "clear_at":
                put(frame.text, call.messages, place)
        if appends and (frame.transient or self._removable):
            # A retry may start again from a copy of the list that still has the frame just removed.
            text = frame.text.removesuffix("\n")
            self._removable = {spent.text for spent in plan.spent.values()} - {text}
            if frame.transient and place:
                self._removable.add(text)
        return frame

    def _turn_for(self, request: Mapping[str, Any], call: Call, frame: Frame) -> Turn:
        assert call.target is not None
        may_be_transient = self._options.policy in _TRANSIENT_POLICIES or not self._sees_all(call)
        outgoing = copy_request(
            request, call.messages, call.target, frame, self._client._legend, may_be_transient=may_be_transient
        )
        return Turn(outgoing, frame, frame._is_stale, self._observer(frame, call.target, len(call.messages)))

    def _observer(self, frame: Frame, target: Target, messages: int) -> Callable[[Usage], None]:
        """What takes the usage of the request that has this frame, and so many messages."""
        tokens = frame.tokens
        sent = tokens.kernel_full
        if frame.is_delta:
            sent = max(sent, self._frame_tokens + (tokens.kernel_sent if frame.transient else 0))

        def observe(usage: Usage) -> None:
            advice = self._client._advice
            if not usage.prompt:
                return
            if target.provider in (None, "openai-chat"):
                has_new_keyframe = not (frame.is_delta or frame._is_stale or frame._is_repeat)
                self._window.observe(usage, messages, has_new_keyframe=has_new_keyframe)
            if usage.prompt < sent / 2 and not frame._is_stale:  # tokenizers differ, but by far less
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
        addr: str | None = None,
        *,
        tls: TLS | None = None,
        token: str | None = None,
        plaintext_token: bool = False,
        timeout: float = 10.0,
        pool_size: int = 256,
        pool_idle: float = 600.0,
    ) -> None:
        """addr is host:port, several of those with commas between, or a gRPC target. Times are in seconds.

        With no addr, the process starts a server of its own. Nothing connects, or waits, until the first call.
        """
        _fork.notice()
        self._timeout = _positive("timeout", timeout)
        self._pool_idle = _positive("pool_idle", pool_idle)
        self._pool: Pool[C] = Pool(int(_positive("pool_size", pool_size)))
        self._advice = Advice()
        self._legend = ""
        self._connection = Connection(addr, tls, token, plaintext_token)
        self._prepare(self._connection)
        _fork.watch(self)
        if addr is None:
            KEEPER.child()

    def conversation(self, id: Hashable | None = None, *, options: Options | None = None) -> C:
        """A new conversation or, given an id, the pool's. Options that differ from that one's start it afresh."""
        _fork.notice()
        if id is None:
            return self._start(None, options)
        return self._pool.get_for_user(id, options, lambda chosen: self._start(id, chosen))

    def _adapters_conversation(self, id: Hashable | None, options: Options | None) -> C:
        """An adapter gives the same options at every call, so the pool need not remember them."""
        _fork.notice()
        if id is None:
            return self._start(None, options)
        return self._pool.get(id, lambda: self._start(id, options), lambda _: True)

    @abstractmethod
    def _prepare(self, connection: Connection) -> None: ...

    @abstractmethod
    def _start(self, id: Hashable | None, options: Options | None) -> C: ...

    def _attempts(self, timeout: float | None) -> Attempts:
        _fork.notice()
        return Attempts(self._connection.addr, self._timeout if timeout is None else _positive("timeout", timeout))

    def _after_fork(self) -> None:
        self._pool.renew_lock()
        self._advice.renew_lock()

    def _take_note(self, response: pb.FrameStreamResponse) -> None:
        self._legend = response.legend or self._legend
        self._advice.report_unmatched(response.unmatched)

    def _keyframe(self, response: pb.FrameStreamResponse) -> Frame:
        self._take_note(response)
        return new_frame(response)


def _positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive, finite number")
    return value
