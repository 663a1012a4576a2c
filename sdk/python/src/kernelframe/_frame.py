"""What the calls return."""

from collections.abc import Callable, Reversible
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from kernelframe._steps import Steps, wait
from kernelframe.gen import frame_service_pb2 as pb

Miss = Literal["", "no_keyframe", "frame_missing", "foreign_frame"]
_Check = Callable[[str, Reversible[object]], Steps[None]]


class Tokens(NamedTuple):
    """Counts for the kernel block as sent, the complete kernel block, and the whole text."""

    kernel_sent: int
    kernel_full: int
    text: int
    approximate: bool


@dataclass(frozen=True, slots=True)
class Frame:
    text: str = field(repr=False)
    """What goes into the prompt, unchanged, at the start of a user or system message."""
    is_delta: bool
    transient: bool
    """Send it last, in this request only, and do not store it."""
    reason: str
    """Why the server sent a keyframe, such as "not_held". Empty for a delta."""
    miss: Miss
    """Why the frames in the messages could not be built on. Empty if they could."""
    detail: str = field(repr=False)
    """The anchor that caused a keyframe, where one did."""
    digest: str
    tokens: Tokens
    lands_at: datetime | None
    seq: int
    format_version: int
    """The version of the notation that text is in."""
    unmatched: tuple[str, ...]
    """The patterns that match nothing, as in "redact: env.*.vaule"."""
    _check: _Check = field(repr=False, compare=False)

    def check(self, messages: Reversible[object]) -> None:
        """Raises NotHeldError unless messages hold this frame and all that it builds on. It waits for the server."""
        wait(self._check(self.digest, messages))


@dataclass(frozen=True, slots=True)
class Turn:
    request: dict[str, Any] = field(repr=False)
    """The keyword arguments to send. Do not store its messages: they have cache markers, and any transient frame."""
    frame: Frame
    stale: bool
    """The frame had no safe place, and the request goes without it, as allow_stale permits."""
    observe: Callable[[object], None] = field(repr=False, compare=False)
    """Takes the provider's response, or only its usage. Later turns are planned by it, and savings counts it."""


@dataclass(frozen=True, slots=True)
class Savings:
    """The input tokens of the observed turns, weighted by their price."""

    billed: float = 0
    baseline: float = 0
    """What they would have been with the state as JSON at the end of each request."""
    turns: int = 0

    def __str__(self) -> str:
        if not (self.turns and self.baseline):
            return "No turn has been observed yet: pass each response to turn.observe."
        share = 1 - self.billed / self.baseline
        return (
            f"Over {self.turns:,} turn{'s' * (self.turns != 1)} the input cost {abs(share):.0%} "
            f"{'more' if share < 0 else 'less'} than with the state as JSON "
            f"({self.billed:,.0f} against {self.baseline:,.0f} price-weighted tokens)."
        )


def new_frame(response: pb.PromptStreamResponse, check: _Check) -> Frame:
    frame, tokens = response.frame, response.frame.tokens
    return Frame(
        frame.text,
        frame.kind == pb.FRAME_KIND_DELTA,
        frame.transient,
        name_of(pb.KeyframeReason, frame.reason, "KEYFRAME_REASON_"),
        name_of(pb.Miss, response.miss, "MISS_"),
        frame.detail,
        frame.digest,
        Tokens(tokens.kernel_sent, tokens.kernel_full, tokens.text, tokens.approximate),
        frame.lands_at.ToDatetime(UTC) if frame.HasField("lands_at") else None,
        frame.seq,
        frame.format_version,
        tuple(frame.unmatched),
        check,
    )


def name_of(enum: Any, number: int, prefix: str) -> Any:
    if not number:
        return ""
    return enum.Name(number).removeprefix(prefix).lower() if number in enum.values() else "unknown"
