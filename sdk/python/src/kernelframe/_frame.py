"""The answer to one call."""

from collections.abc import Reversible
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from kernelframe._errors import NotHeldError
from kernelframe._holding import Miss, block_of, scan
from kernelframe._placing import Place
from kernelframe.gen import frame_service_pb2 as pb

_REASONS = {
    number: name.removeprefix("KEYFRAME_REASON_").lower() if number else ""
    for name, number in pb.KeyframeReason.items()
}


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
    """Why the client did not claim that the model holds the earlier frames. Empty if it did, or resumed."""
    detail: str = field(repr=False)
    """The anchor that caused a keyframe, where one did."""
    digest: str
    tokens: Tokens
    lands_at: datetime | None
    seq: int
    format_version: int
    """The version of the notation that text is in."""
    unmatched: tuple[str, ...]
    """The patterns that have matched nothing on the stream so far, as in "redact: env.*.vaule"."""
    _issued: tuple[str, ...] = field(repr=False, compare=False)
    _is_repeat: bool = field(repr=False, compare=False)
    """The newest message says all that this frame does, so it is not added."""
    _place: Place | None = field(default=None, repr=False, compare=False)
    """Where it goes. None if nothing is added: it is a repeat or stale, or the caller places it."""
    _is_stale: bool = field(default=False, repr=False, compare=False)
    """It had no safe place, and the caller allows the request to go without it."""

    def check(self, messages: Reversible[object]) -> None:
        """Raises NotHeldError unless messages hold this frame and all that it builds on."""
        if miss := scan(self._issued, messages, as_sent=True):
            raise NotHeldError(f"the messages do not hold the current kernel: {miss}")


def new_frame(
    response: pb.FrameStreamResponse,
    miss: Miss = "",
    base: tuple[str, ...] = (),
    *,
    is_repeat: bool = False,
    place: Place | None = None,
    is_stale: bool = False,
) -> Frame:
    """base is the kernel blocks that came before this one, back to a keyframe."""
    text, tokens = response.text, response.tokens
    is_delta = response.kind == pb.FRAME_KIND_DELTA
    issued = (*base, block_of(text)) if is_delta else (block_of(text),)
    return Frame(
        text,
        is_delta,
        response.transient,
        _REASONS.get(response.reason, "unknown"),
        "" if is_delta else miss,
        response.detail,
        response.digest,
        Tokens(tokens.kernel_sent, tokens.kernel_full, tokens.text, tokens.approximate),
        response.lands_at.ToDatetime(UTC) if response.HasField("lands_at") else None,
        response.seq,
        response.format_version or 1,  # a server that does not say writes format 1
        tuple(response.unmatched),
        base if is_repeat and is_delta else issued,
        is_repeat,
        None if is_repeat else place,
        is_stale,
    )
