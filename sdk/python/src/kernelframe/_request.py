"""What a caller can ask for, and its form on the wire."""

import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

from kernelframe._state import escape_surrogates, to_json
from kernelframe.gen import frame_service_pb2 as pb
from kernelframe.gen.kernel_pb2 import Kernel

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]+")


def anchor(*names: str) -> str:
    """Joins names into an anchor, quoting any that need it: `positions."BRK.B".qty`."""
    written = (name if _PLAIN_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False) for name in names)
    return escape_surrogates(".".join(written))


@dataclass(frozen=True)
class Pane:
    """Text for this turn alone. The server prints the facts at the anchors in `restates` beside it."""

    title: str
    body: str = ""
    restates: Sequence[str] = ()

    def __post_init__(self) -> None:
        _need_list("restates", self.restates)


@dataclass(frozen=True)
class Clock:
    """When the state was read, how long the model takes, and a margin. Their sum is `Frame.lands_at`."""

    vantage: datetime
    measured: timedelta = timedelta()
    buffer: timedelta = timedelta()

    def __post_init__(self) -> None:
        if self.vantage.utcoffset() is None:
            raise ValueError("vantage needs a time zone, as in datetime.now(UTC)")


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a conversation's frames are made. What is left unset takes the server's default."""

    policy: Literal["auto", "conversation_cached", "conversation", "stateless_redraw", "checkpointed"] | None = None
    encoding: Literal["fields", "compact"] | None = None
    tokenizer: Literal["cl100k", "o200k"] | None = None
    refresh_after: int | None = None
    sections: Sequence[str] = ()
    keys: Mapping[str, str] = field(default_factory=dict)
    resume: bool | None = None
    """Go on with a delta from frames that another process wrote. Unset: prepare and the adapters do."""
    cache_read_price: float | None = None
    """For the checkpointed policy: the price of a token read from the provider's cache, over the input price."""
    cache_write_price: float | None = None
    """Likewise, of a token written to the cache."""
    omit: Sequence[str] = ()
    """Patterns of what to leave out: anchors in which * is any one member or element, and ** any number of them."""
    redact: Sequence[str] = ()
    """Patterns of values to show only as <redacted>."""
    round: Mapping[str, int] = field(default_factory=dict)
    """A pattern, and the decimals that the numbers at or beneath it are rounded to."""

    def __post_init__(self) -> None:
        _need_list("sections", self.sections)
        for name in ("omit", "redact"):
            _need_list(name, patterns := getattr(self, name))
            object.__setattr__(self, name, tuple(patterns))  # an iterator would be empty at the second stream
            if not all(isinstance(pattern, str) for pattern in getattr(self, name)):
                raise TypeError(f"{name} takes a list of strings")
        if not isinstance(self.round, Mapping):
            raise TypeError("round takes a dict from patterns to decimals")
        for pattern, decimals in self.round.items():
            if type(decimals) is not int or decimals < 0:
                raise ValueError(f"round[{pattern!r}] must be a whole number of decimals, and cannot be negative")
        if self.refresh_after is not None and self.refresh_after < 0:
            raise ValueError("refresh_after cannot be negative")
        for name in ("cache_read_price", "cache_write_price"):
            if (price := getattr(self, name)) is not None and not 0 <= price < math.inf:
                raise ValueError(f"{name} must be a finite number, and cannot be negative")
        wire_options(self)  # so that a wrong name is reported where it was written

    @property
    def _hides(self) -> bool:
        return bool(self.omit or self.redact)


def wire_options(options: Options) -> pb.Options:
    return pb.Options(
        policy=_enum_name("policy", options.policy, pb.CachePolicy, "CACHE_POLICY_"),
        encoding=_enum_name("encoding", options.encoding, pb.Encoding, "ENCODING_"),
        tokenizer=_enum_name("tokenizer", options.tokenizer, pb.Tokenizer, "TOKENIZER_"),
        refresh_after=options.refresh_after,
        sections=options.sections,
        keys={escape_surrogates(path): id_field for path, id_field in options.keys.items()},
        resume=bool(options.resume),
        cache_read_price=options.cache_read_price,
        cache_write_price=options.cache_write_price,
        omit=map(escape_surrogates, options.omit),
        redact=map(escape_surrogates, options.redact),
        round={escape_surrogates(pattern): decimals for pattern, decimals in options.round.items()},
    )


def snapshot(state: object, options: Options | None = None) -> Kernel | str:
    """The state as it is now, in a form that later changes do not reach."""
    return deepcopy(state) if isinstance(state, Kernel) else to_json(state, bool(options and options._hides))


def new_turn(
    request: pb.FrameStreamRequest, state: object, panes: Sequence[Pane], clock: Clock | None, options: Options
) -> None:
    # A program that has not imported OpenTelemetry has no span.
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if current_span and (span := current_span().get_span_context()).is_valid:
        request.traceparent = f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"
    if isinstance(state, Kernel):
        request.kernel.CopyFrom(state)
    else:
        request.state_json = to_json(state, options._hides)
    for pane in panes:
        title, body, *restates = (escape_surrogates(text or "") for text in (pane.title, pane.body, *pane.restates))
        request.panes.add(title=title, body=body, restates=restates)
    if clock is not None:
        request.clock.vantage.FromDatetime(clock.vantage)
        request.clock.measured.FromTimedelta(clock.measured)
        request.clock.buffer.FromTimedelta(clock.buffer)


def _enum_name(option: str, value: str | None, enum: Any, prefix: str) -> Any:
    if value is None:
        return None
    known = [name.removeprefix(prefix).lower() for name, number in enum.items() if number]
    if value not in known:
        raise ValueError(f"{option} must be one of {', '.join(known)}, not {value!r}")
    return prefix + value.upper()


def _need_list(name: str, value: Sequence[str]) -> None:
    if isinstance(value, str):
        raise TypeError(f"{name} takes a list of strings, not one string")
