"""Whether the messages hold the frames that were issued. sdk/vectors.json fixes the answers."""

import marshal
from collections.abc import Iterator, Mapping, Reversible, Sequence
from typing import Any, Literal

from kernelframe._shapes import SPEAKERS, fields_of, need_messages

Miss = Literal["", "no_keyframe", "frame_missing", "foreign_frame"]

KEYFRAME_LEAD = "KERNEL (complete; replaces all earlier kernel state)"
DELTA_LEAD = "KERNEL DELTA (unlisted fields unchanged)"
_LEADS = (KEYFRAME_LEAD, DELTA_LEAD)
_LEAD_WORD = "KERNEL "
_LATER_LEADS = tuple(line_end + lead for line_end in "\n\r" for lead in _LEADS)


class _MissError(Exception):
    def __init__(self, miss: Miss) -> None:
        self.miss: Miss = miss


def scan(issued: Sequence[str], messages: Reversible[object]) -> Miss:
    """Matches issued, a keyframe's block and its deltas', from the newest message back."""
    need_messages(messages)
    return scan_backwards(issued, reversed(messages))


def scan_backwards(issued: Sequence[str], messages: Iterator[object]) -> Miss:
    unmatched = len(issued)
    if not unmatched:
        return "no_keyframe"
    try:
        for text in _frames(messages):
            unmatched -= 1
            if text != issued[unmatched]:
                if _has_later_lead(text):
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


def _matches(text: str, block: str) -> bool:
    end = len(block) - 1
    return text.startswith(block[:end]) and (text.startswith("\n\n", end) or not text[end:].strip(" \t\r\n"))


def _frames(messages: Iterator[object]) -> Iterator[str]:
    """The slots that have a lead line, newest first. Raises at a marker, or a lead line outside a slot."""
    for message in messages:
        # The commonest cases are settled here, at C speed.
        if type(message) is dict:
            if len(message) == 2 and message.get("role") == "user":
                text = message.get("content")
                if type(text) is str and text.startswith(_LEADS):
                    yield text
                    continue
            try:
                flat = marshal.dumps(message, 2)
            except ValueError:  # it holds objects
                pass
            else:
                if flat.find(b"KERNEL ") < 0 and flat.find(b"compaction") < 0:
                    continue
        yield from _frames_in(message)


def _frames_in(message: object) -> Iterator[str]:
    if isinstance(message, str):
        if _has_lead(message):
            yield message
        return
    fields = fields_of(message)
    if _is_compaction(fields):
        raise _MissError("no_keyframe")
    content = fields.get("content")
    parts = (content,) if isinstance(content, str) else content if isinstance(content, list | tuple) else None
    has_slots = parts is not None and _has_slots(fields)
    for part in reversed(parts or ()):
        text: object = part
        if not isinstance(part, str):
            part = fields_of(part) or part
            if isinstance(part, Mapping):
                if _is_compaction(part):
                    raise _MissError("no_keyframe")
                text = part.get("text") if part.get("type") in ("text", "input_text") else None
        if has_slots and isinstance(text, str):
            if _has_lead(text):
                yield text
        elif _has_lead(part):
            raise _MissError("foreign_frame")
    if parts is None:
        if _has_lead(fields or message):
            raise _MissError("foreign_frame")
    elif not has_slots and _has_lead([value for value in fields.values() if value is not content]):
        raise _MissError("foreign_frame")


def _has_slots(message: Mapping[str, Any]) -> bool:
    return (
        message.get("role") in SPEAKERS
        and message.get("type") in (None, "message")
        and message.get("clear_at") in (None, "never")
    )


def _is_compaction(fields: Mapping[str, Any]) -> bool:
    if fields.get("type") == "compaction":  # one with no summary failed, and the provider ignores it
        return fields.get("content") is not None or fields.get("encrypted_content") is not None
    options = fields.get("providerOptions")
    if options and fields_of(fields_of(options).get("anthropic")).get("type") == "compaction":
        return True
    return fields.get("kind") == "openai.compaction"


def _has_lead(value: object) -> bool:
    if isinstance(value, str):
        return _LEAD_WORD in value and (value.startswith(_LEADS) or _has_later_lead(value))
    for member in value if isinstance(value, list | tuple) else fields_of(value).values():
        if type(member) is str:
            if _LEAD_WORD in member and _has_lead(member):
                return True
        elif member is not None and type(member) not in (int, float, bool) and _has_lead(member):
            return True
    return False


def _has_later_lead(text: str) -> bool:
    return text.find(_LEAD_WORD, 1) > 0 and any(lead in text for lead in _LATER_LEADS)
