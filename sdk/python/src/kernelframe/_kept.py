"""Frames that are stored apart from the messages, each with the answer that it was sent for."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, pairwise
from operator import attrgetter
from typing import Any, NotRequired, TypedDict

from kernelframe._edits import edited
from kernelframe._memo import Memo
from kernelframe._messages import Texts, text_of
from kernelframe.gen import frame_service_pb2 as pb

Wire = dict[str, Any]
"""A message in a provider's shape."""

KEY = "kernelframe"
"""The name under which a framework stores a frame."""


class Kept(TypedDict):
    """Plain data, so that any store can hold it. Users' histories have it: add fields, but change none."""

    text: str
    """Empty if the turn stored no frame."""
    form: str
    """"user", "system" or "clear_at" for a message of its own, or "part" if it joins the user message before it."""
    before: int
    """How many messages stood between the frame and the answer."""
    conversation: str
    """An id for the next call to find, where the framework has none."""
    then: NotRequired["Kept"]
    """What the same turn stored next."""


LOST = Kept(text="", form="lost", before=0, conversation="")
"""Stands for what an answer had stored, if that cannot be read."""
IN_PLACE = Kept(text="", form="in place", before=0, conversation="")
"""Marks where an older history has a frame among its messages. No frame before it is lost."""
Read = Iterable[tuple[Any, Wire, Kept | None]]
"""Each of a framework's messages, its shape on the wire, and what is stored with it."""


def parts_of(wire: Wire) -> list[Any]:
    content = wire.get("parts", wire.get("content")) or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


@dataclass(slots=True)
class Row:
    wire: Wire
    own: Any = None
    """The framework's message. A frame has none."""
    is_edited: bool = True
    form: str = ""
    """That of what the latest answer stored."""
    stamp: object = None
    """New each time that the message is read, since it may have changed where the wire does not show it."""
    text: str = ""


class Transcript:
    """A framework's messages as the model saw them. A frame whose answer has gone, as by a summary, goes with it."""

    def __init__(
        self, memo: Memo, messages: Sequence[Any], read: Callable[[Any], Read], is_answer: Callable[[Any], bool]
    ) -> None:
        """read gets one exchange at a time, up to the end of its answer, and only if it is new or has changed."""

        def convert(exchange: Sequence[Any]) -> list[Row]:
            rows: list[Row] = []
            form = memo.results[-1].form if memo.results else ""
            for own, wire, kept in read(exchange):
                form = kept["form"] if kept else form
                while kept and kept["text"]:
                    _restore(rows, kept)
                    kept = kept.get("then")
                rows.append(Row(wire, own, False, form, object()))
            for row in rows:
                row.text = text_of(row.wire, "a message")
            return rows

        self.rows: list[Row] = memo.converted(messages, convert, lambda a, b: is_answer(b) or not is_answer(a))

    def texts(self) -> Texts:
        return Texts(map(attrgetter("text"), self.rows))

    def unbound(self) -> Iterable[int]:
        """The messages that followed frames which are lost."""
        forms = list(map(attrgetter("form"), self.rows))
        start = len(forms) - forms[::-1].index(IN_PLACE["form"]) if IN_PLACE["form"] in forms else 0
        return compress(count(start), map(LOST["form"].__eq__, forms[start:])) if LOST["form"] in forms else ()

    def keep(self, edits: Iterable[pb.Edit], conversation: str) -> Kept:
        """Makes the edits, and returns what to store so that they can be made again."""
        made = []
        for edit in edits:
            after = len(self.rows) - int(edit.path[0])
            self.edit(edit, edit.path)
            if edit.operation == pb.OPERATION_INSERT:
                value = json.loads(edit.value_json)
                if len(edit.path) > 1:
                    text, form, after = value["text"], "part", after - 1
                else:
                    text = parts_of(value)[0]["text"]
                    form = "clear_at" if "clear_at" in value else "user" if value["role"] == "user" else "system"
                made.append(Kept(text=text, form=form, before=after, conversation=conversation))
        for first, second in pairwise(made):
            first["then"] = second
        return made[0] if made else Kept(text="", form="", before=0, conversation=conversation)

    def edit(self, edit: pb.Edit, path: Any) -> None:
        index = int(path[0])
        if len(path) > 1:
            row = self.rows[index]  # later turns share it, so it is replaced
            self.rows[index] = replace(row, wire=edited(row.wire, edit, path[1:]), is_edited=True)
        elif edit.operation == pb.OPERATION_INSERT:
            self.rows.insert(index, Row(json.loads(edit.value_json)))
        else:
            del self.rows[index]


def _restore(rows: list[Row], kept: Kept) -> None:
    text, form, index = kept["text"], kept["form"], max(len(rows) - kept["before"], 0)
    if index < len(rows) and rows[index].wire.get("role") not in ("user", "system", "developer"):
        index = len(rows)  # the words that it came before have gone, and it must not part a call from its result
    if form == "part" and index and (last := rows[index - 1]).wire.get("role") == "user":
        key = "parts" if "parts" in last.wire else "content"
        last.wire, last.is_edited = {**last.wire, key: [*parts_of(last.wire), {"type": "text", "text": text}]}, True
    elif form == "clear_at":
        rows.insert(index, Row({"role": "system", "content": text, "clear_at": "next_user_message"}))
    else:
        rows.insert(index, Row({"role": "system" if form == "system" else "user", "content": text}))
