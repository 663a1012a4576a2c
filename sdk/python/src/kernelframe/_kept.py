"""Frames that are stored apart from the messages, each with the answer that it was sent for."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypedDict, TypeVar

M = TypeVar("M")

KEY = "kernelframe"
"""The name under which a framework stores a frame."""


class Kept(TypedDict):
    """Plain data, so that any store can hold it. Users' histories have it: add fields, but change none."""

    text: str
    form: str
    """The role of a message of its own, or "part" if it joins the user message before it."""
    before: int
    """How many messages stood between the frame and the answer."""
    conversation: str
    """An id for the next call to find, where the framework has none."""


Write = Callable[[Kept, M | None], Sequence[M]]
"""The frame as a framework's message. Given the message before the frame's place, it returns what replaces that."""


LOST = Kept(text="", form="", before=0, conversation="")
"""Stands for a frame that an answer had, and that cannot be read."""


def restored(
    history: Iterable[tuple[M, Kept | None]], write: Write[M], unbind: Callable[[M], M] | None = None
) -> list[M]:
    """The messages as the model saw them. A frame whose answer has gone, by a summary or a retry, goes with it.

    unbind takes the thinking out of a message, for a model that would refuse it without its frame.
    """
    messages: list[M] = []
    is_lost = False
    for message, kept in history:
        if kept:
            is_lost = kept is LOST
        if is_lost:
            message = unbind(message) if unbind else message
        elif kept and messages and not kept["before"]:  # as insert does, for nearly every frame of a long history
            messages += write(kept, messages.pop())
        elif kept:
            insert(kept, messages, write)
        messages.append(message)
    return messages


def insert(kept: Kept, messages: list[M], write: Write[M]) -> int:
    """Returns the index of the message that has the frame."""
    end = max(len(messages) - kept["before"], 0)
    start = max(end - 1, 0)
    messages[start:end] = written = write(kept, messages[start] if end else None)
    return start + len(written) - 1
