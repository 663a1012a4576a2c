"""Frames that are stored apart from the messages, each with the answer that it was sent for."""

import json
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, Generic, NotRequired, TypedDict, TypeVar

from kernelframe._edits import edited
from kernelframe.gen import frame_service_pb2 as pb

M = TypeVar("M")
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


def parts_of(wire: Wire) -> list[Any]:
    content = wire.get("parts", wire.get("content")) or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Transcript(Generic[M]):
    """A framework's messages as the model saw them, and beside each the framework's own, if it has one."""

    def __init__(self, history: Iterable[tuple[M | None, Wire, Kept | None]]) -> None:
        """A frame whose answer has gone, by a summary or a retry, goes with it."""
        self.wires: list[Wire] = []
        self.sources: list[M | None] = []
        self.unbound: list[int] = []
        self._changed: set[int] = set()  # the ids of wires
        is_lost, lost = False, set()
        for source, wire, kept in history:
            is_lost = kept is LOST if kept else is_lost
            while kept and kept["text"]:
                self._restore(kept)
                kept = kept.get("then")
            if is_lost:
                lost.add(id(wire))
            self.wires.append(wire)
            self.sources.append(source)
        if lost:
            self.unbound = [index for index, wire in enumerate(self.wires) if id(wire) in lost]

    def rows(self) -> Iterable[tuple[M | None, Wire | None]]:
        """Each message, with its wire if it is new or was edited."""
        changed = self._changed
        return (
            (own, wire if own is None or id(wire) in changed else None)
            for own, wire in zip(self.sources, self.wires, strict=True)
        )

    def keep(self, edits: Iterable[pb.Edit], conversation: str) -> Kept:
        """Makes the edits, and returns what to store so that they can be made again."""
        made = []
        for edit in edits:
            after = len(self.wires) - int(edit.path[0])
            self.edit(edit, edit.path)
            if edit.operation == pb.OPERATION_INSERT:
                value = json.loads(edit.value_json)
                if len(edit.path) > 1:
                    made.append(Kept(text=value["text"], form="part", before=after - 1, conversation=conversation))
                else:
                    form = "clear_at" if "clear_at" in value else "user" if value["role"] == "user" else "system"
                    made.append(
                        Kept(text=parts_of(value)[0]["text"], form=form, before=after, conversation=conversation)
                    )
        for first, second in pairwise(made):
            first["then"] = second
        return made[0] if made else Kept(text="", form="", before=0, conversation=conversation)

    def edit(self, edit: pb.Edit, path: Any) -> None:
        index = int(path[0])
        if len(path) > 1:
            self.replace(index, edited(self.wires[index], edit, path[1:]))
        elif edit.operation == pb.OPERATION_INSERT:
            self.insert(index, json.loads(edit.value_json))
        else:
            del self.wires[index], self.sources[index]

    def insert(self, index: int, wire: Wire) -> None:
        self.wires.insert(index, wire)
        self.sources.insert(index, None)

    def replace(self, index: int, wire: Wire) -> None:
        self.wires[index] = wire
        self._changed.add(id(wire))

    def _restore(self, kept: Kept) -> None:
        wires, text, form = self.wires, kept["text"], kept["form"]
        index = max(len(wires) - kept["before"], 0)
        if index < len(wires) and wires[index].get("role") not in ("user", "system", "developer"):
            index = len(wires)  # the words that it came before have gone, and it must not part a call from its result
        if form == "part" and index and (last := wires[index - 1]).get("role") == "user":
            key = "parts" if "parts" in last else "content"
            self.replace(index - 1, last | {key: [*parts_of(last), {"type": "text", "text": text}]})
        elif form == "clear_at":
            self.insert(index, {"role": "system", "content": text, "clear_at": "next_user_message"})
        else:
            self.insert(index, {"role": "system" if form == "system" else "user", "content": text})
