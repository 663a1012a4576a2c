"""Which frames the messages hold. sdk/vectors.json fixes the answers."""

from collections.abc import Iterable, Iterator, Mapping, Reversible, Sequence
from typing import Any, Literal, NamedTuple

from kernelframe._lookalike import has_lookalike, has_lookalike_after_frame, has_only_panes, mentions_kernel
from kernelframe._shapes import SPEAKERS, fields_of, is_pydantics, need_messages, parts_key, parts_of, role_of, text_of
from kernelframe._stretches import Stretch, Stretches

Miss = Literal["", "no_keyframe", "frame_missing", "foreign_frame"]

KEYFRAME_LEAD = "KERNEL (complete; replaces all earlier kernel state)"
DELTA_LEAD = "KERNEL DELTA (unlisted fields unchanged)"
CLEAR_AT = "next_user_message"
_LEADS = (KEYFRAME_LEAD, DELTA_LEAD)
_MOST_VALUES = 100_000  # ends the quick test of a message that contains itself


class Transcript(NamedTuple):
    blocks: tuple[str, ...]
    """The kernel blocks in the messages, from the last keyframe on."""
    miss: Miss
    """Why there are none."""


class _MissError(Exception):
    def __init__(self, miss: Miss) -> None:
        self.miss: Miss = miss


def scan(
    issued: Sequence[str], messages: Reversible[object], *, as_sent: bool = False, known: Stretches | None = None
) -> Miss:
    """Matches issued, a keyframe's block and its deltas', from the newest message back.

    as_sent says that no frame is to be added, so one with clear_at counts if no user message follows it.
    """
    need_messages(messages)
    unmatched = len(issued)
    if not unmatched:
        return "no_keyframe"
    try:
        for text in _frames(reversed(messages), as_sent, known):
            unmatched -= 1
            if text != issued[unmatched]:
                if not text.startswith(_LEADS) or has_lookalike_after_frame(text):
                    return "foreign_frame"
                if not _matches(text, issued[unmatched]):
                    is_older = any(_matches(text, block) for block in issued[:unmatched])
                    return "frame_missing" if is_older else "foreign_frame"
            if not unmatched:
                return ""
    except _MissError as error:
        return error.miss
    except RecursionError:  # a message that cannot be searched to its end is a doubt
        return "foreign_frame"
    return "no_keyframe"


def collect(messages: Reversible[object], *, as_sent: bool = False) -> Transcript:
    """Reads the frames, whoever wrote them, from the newest message back. Any doubt gives none."""
    blocks = []
    try:
        for text in _frames(reversed(messages), as_sent):
            if not text.startswith(_LEADS) or has_lookalike_after_frame(text):
                return Transcript((), "foreign_frame")
            blocks.append(block_of(text))
            blocks[-1].encode()
            if text.startswith(KEYFRAME_LEAD):
                return Transcript(tuple(reversed(blocks)), "")
    except _MissError as error:
        return Transcript((), error.miss)
    except (RecursionError, UnicodeEncodeError):  # a lone surrogate cannot be sent
        return Transcript((), "foreign_frame")
    return Transcript((), "no_keyframe")


def block_of(text: str) -> str:
    """A frame's kernel block as the server wrote it, though a store may have changed the white space after it."""
    block = text.partition("\n\n")[0]
    end = block.find("\n", len(block.rstrip(" \t\r\n")))
    return block + "\n" if end < 0 else block[: end + 1]


def bare_frame(message: object) -> str | None:
    """The text of a message that is one frame, with any panes, and nothing else."""
    if isinstance(message, str):
        return bare_part(message)
    fields = fields_of(message)
    parts = parts_of(fields)
    return bare_part(parts[0]) if len(parts) == 1 and _may_hold_frames(fields) else None


def newest_frame(message: object) -> str | None:
    """The text of a message's last part that starts with a frame."""
    fields = fields_of(message)
    parts = (message,) if isinstance(message, str) else parts_of(fields) if _may_hold_frames(fields) else ()
    return next((text for text in map(text_of, reversed(parts)) if text and text.startswith(_LEADS)), None)


def bare_part(part: object) -> str | None:
    """The text of a part that is one frame, with any panes, and nothing else."""
    text = text_of(part)
    if text is not None and text.startswith(_LEADS) and has_only_panes(text[len(block_of(text)) - 1 :]):
        return text
    return None


def _matches(text: str, block: str) -> bool:
    end = len(block) - 1
    return text.startswith(block[:end]) and (text.startswith("\n\n", end) or not text[end:].strip(" \t\r\n"))


def _frames(messages: Iterator[object], as_sent: bool, known: Stretches | None = None) -> Iterator[str]:
    """The texts that are, or look like, frames, newest first.

    Raises at a provider's compaction marker, or at a look-alike where no frame may stand, as in a tool result.
    """
    clearers = ("user",) if as_sent else ("user", "assistant")  # a frame, or its opener, will follow an answer
    for message in messages:
        is_cleared = fields_of(message).get("role") in clearers
        yield from _frames_of(message, is_cleared, as_sent)
        if is_cleared:
            break
    # From here on, what a message holds does not depend on those after it.
    if known is None:
        for message in messages:
            yield from _frames_of(message, True, as_sent)
        return
    read: list[object] = []
    texts: list[str] = []
    for each in known.split(messages):
        if type(each) is Stretch:
            known.remember(read, texts)
            read, texts = [], []
            yield from each.frames
            continue
        found = []
        for text in _frames_of(each, True, as_sent):
            if text.startswith(KEYFRAME_LEAD):  # where a scan ends
                known.remember(read, texts)
                read, texts = [], []
            found.append(text)
            yield text
        read.append(each)
        texts += found


def _frames_of(message: object, is_cleared: bool, as_sent: bool) -> Iterable[str]:
    """Two short cuts: a frame as append adds it, and a message in which no text matters."""
    if type(message) is dict and len(message) == 2 and message.get("role") == "user":
        text = message.get("content")
        if type(text) is str and text.startswith(_LEADS):
            return (text,)
    return _frames_in(message, is_cleared, as_sent) if _may_matter(message) else ()


def _may_matter(message: object) -> bool:
    """A quick test that every message with a frame, a look-alike or a compaction marker passes.

    Most of a long turn is spent here, so it is one loop with few calls.
    """
    texts = []
    values: list[Any] = [message]
    for value in values:
        kind: type = type(value)
        if kind is str:
            texts.append(value)
        elif value is None:
            pass
        elif len(values) > _MOST_VALUES:
            return True
        elif kind is dict:
            values += value.values()
        elif kind is list:
            values += value
        elif is_pydantics(kind):
            values += value.__dict__.values()
            if value.__pydantic_extra__:
                values += value.__pydantic_extra__.values()
        elif isinstance(value, str):
            texts.append(value)
        elif kind not in (int, float, bool):
            values += value if isinstance(value, list | tuple) else ()
            values += fields_of(value).values()
    text = "\n".join(texts)
    return "compaction" in text or mentions_kernel(text)


def _frames_in(message: object, is_cleared: bool, as_sent: bool) -> Iterator[str]:
    if isinstance(message, str):
        if message.startswith(_LEADS) or has_lookalike(message):
            yield message
        return
    fields = fields_of(message)
    is_clearable = fields.get("clear_at") == CLEAR_AT
    if is_clearable and is_cleared:
        return
    if _is_compaction(fields):
        raise _MissError("no_keyframe")
    content = fields.get(parts_key(fields))
    parts = (content,) if isinstance(content, str) else content if isinstance(content, list | tuple) else None
    may_hold_frames = parts is not None and _may_hold_frames(fields) and (as_sent or not is_clearable)
    for part in reversed(parts or ()):
        text: object = part
        if not isinstance(part, str):
            part = fields_of(part) or part
            if isinstance(part, Mapping):
                if _is_compaction(part):
                    raise _MissError("no_keyframe")
                # LangChain's Gemini model sends a part that has no type as the repr of the dict.
                text = text_of(part) if "type" in part or fields.get("type") != "human" else None
        if may_hold_frames and isinstance(text, str):
            if text.startswith(_LEADS) or has_lookalike(text):
                yield text
        elif _has_lookalike(part):
            raise _MissError("foreign_frame")
    if parts is None:
        if _has_lookalike(fields or message):
            raise _MissError("foreign_frame")
    elif not may_hold_frames and _has_lookalike([value for value in fields.values() if value is not content]):
        raise _MissError("foreign_frame")


def _may_hold_frames(message: Mapping[str, Any]) -> bool:
    return (
        role_of(message) in SPEAKERS
        and message.get("type") in (None, "message", "human", "system")
        and message.get("clear_at") in (None, "never", CLEAR_AT)
    )


def _is_compaction(fields: Mapping[str, Any]) -> bool:
    if fields.get("type") == "compaction":  # one with no summary failed, and the provider ignores it
        return fields.get("content") is not None or fields.get("encrypted_content") is not None
    options = fields.get("providerOptions")
    if options and fields_of(fields_of(options).get("anthropic")).get("type") == "compaction":
        return True
    return fields.get("kind") == "openai.compaction"


def _has_lookalike(value: object) -> bool:
    if isinstance(value, str):
        return has_lookalike(value)
    for member in value if isinstance(value, list | tuple) else fields_of(value).values():
        if member is not None and type(member) not in (int, float, bool) and _has_lookalike(member):
            return True
    return False
