"""How a request tells the server what the model holds: by a digest, or by the transcript."""

from collections.abc import Reversible
from functools import cached_property
from typing import NamedTuple

from kernelframe._holding import Transcript, collect, scan
from kernelframe._stretches import Stretches
from kernelframe.gen import frame_service_pb2 as pb

_MAX_REQUEST_BYTES = 4 << 20  # the server's default
_WIRE_MISSES = {
    "": pb.MISS_UNSPECIFIED,
    "no_keyframe": pb.MISS_NO_KEYFRAME,
    "frame_missing": pb.MISS_FRAME_MISSING,
    "foreign_frame": pb.MISS_FOREIGN_FRAME,
}


class Record(NamedTuple):
    """The kernel blocks that the history should hold, from the last kept keyframe on."""

    blocks: tuple[str, ...] = ()
    digest: str = ""
    """What they compose to. Empty if the current stream has not said."""


class Claim:
    """Reads the messages, and claims in the request only what they hold."""

    def __init__(
        self,
        request: pb.FrameStreamRequest,
        record: Record,
        messages: Reversible[object],
        *,
        resumes: bool,
        as_sent: bool = False,
        known: Stretches | None = None,
    ) -> None:
        self.request = request
        self.messages = messages
        self._as_sent = as_sent
        self.miss = scan(record.blocks, messages, as_sent=as_sent, known=known)
        self.base = () if self.miss else record.blocks  # the blocks that a delta would build on
        self._resumes = resumes
        self._is_new = not record.blocks
        request.ClearField("transcript")
        request.holds = "" if self.miss else record.digest
        if resumes and not request.holds:
            self._send_transcript()

    @cached_property
    def found(self) -> Transcript:
        return collect(self.messages, as_sent=self._as_sent)

    def report_miss(self) -> None:
        """Says why a keyframe will be needed, for the server to count."""
        miss = self.miss
        if miss and self.base:  # the transcript takes the record's place
            miss = ""
        elif self._is_new:
            miss = "foreign_frame" if self.found.blocks else self.found.miss
        self.request.miss = _WIRE_MISSES[miss]

    def move_to_new_stream(self) -> None:
        """A digest means nothing to a stream that did not write the frames."""
        if self._resumes:
            self._send_transcript()

    def give_up_transcript(self) -> bool:
        """Asks for a keyframe instead. Reports whether that made the request smaller."""
        if not self.request.transcript.frames:
            return False
        self._resumes, self.base = False, ()
        self.request.transcript.ClearField("frames")
        return True

    def _send_transcript(self) -> None:
        self.request.ClearField("holds")
        self.request.ClearField("transcript")
        self.request.transcript.SetInParent()
        # A block that is followed by stray white space and then by text can be collected, but would fail check.
        self.base = () if scan(self.found.blocks, self.messages, as_sent=self._as_sent) else self.found.blocks
        self.request.transcript.frames.extend(self.base)
        if self.request.ByteSize() > _MAX_REQUEST_BYTES:
            self.give_up_transcript()
